// Keeps the page current, and says so plainly when it cannot.
"use strict";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;
const main = document.querySelector("main");
const lost = document.getElementById("lost");

function show(fresh) {
  const content = fresh.querySelector("main");
  if (!content.isEqualNode(main)) {
    const focused = main.contains(document.activeElement) && document.activeElement.id;
    main.replaceChildren(...content.childNodes);
    if (focused) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  }
  if (document.title !== fresh.title) {
    document.title = document.getElementById("news").textContent = fresh.title;
  }
}

async function refresh() {
  try {
    // The origin leaves out any name and password in the address, which fetch would refuse.
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(response.statusText);
    show(new DOMParser().parseFromString(await response.text(), "text/html"));
    lost.hidden = true;
  } catch {
    lost.hidden = false;
    document.title = "No answer · specwatch";
  }
  setTimeout(refresh, PAUSE_MS);
}

setTimeout(refresh, PAUSE_MS);
