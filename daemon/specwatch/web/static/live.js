// Keeps the page current, and says so plainly when it cannot.
"use strict";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;
const main = document.querySelector("main");
const lost = document.getElementById("lost");
const refused = document.getElementById("refused");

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
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status === 403 || new URL(response.url).pathname === refused.querySelector("a").pathname) {
      lost.hidden = true;
      refused.hidden = false;
      document.title = "Signed out · specwatch";
      return;
    }
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    // A job has ended, and its result is a page of another kind.
    if (!fresh.getElementById("lost")) return location.reload();
    show(fresh);
    lost.hidden = true;
  } catch {
    lost.hidden = false;
    document.title = "No answer · specwatch";
  }
  setTimeout(refresh, PAUSE_MS);
}

setTimeout(refresh, PAUSE_MS);
