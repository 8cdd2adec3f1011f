// Keeps the page current, and says so plainly when it cannot.
"use strict";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;
const main = document.querySelector("main");
const lost = document.getElementById("lost");
const refused = document.getElementById("refused");
const SIGN_IN = "Reload the page to sign in again.";
const ADVICE = { 401: SIGN_IN, 403: SIGN_IN, 429: "There were too many wrong passwords. It will try again shortly." };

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
  let pause = PAUSE_MS;
  try {
    // The origin leaves out any name and password in the address, which fetch would refuse.
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const advice = ADVICE[response.status];
    if (!response.ok && !advice) throw new Error(response.statusText);
    if (response.ok) show(new DOMParser().parseFromString(await response.text(), "text/html"));
    lost.hidden = true;
    refused.hidden = response.ok;
    if (advice) {
      refused.querySelector("span").textContent = advice;
      document.title = "Refused · specwatch";
      // Asking on with a password that is no longer right would shut this address out.
      if (advice === SIGN_IN) return;
      pause = 1000 * Number(response.headers.get("Retry-After")) || PAUSE_MS;
    }
  } catch {
    refused.hidden = true;
    lost.hidden = false;
    document.title = "No answer · specwatch";
  }
  setTimeout(refresh, pause);
}

setTimeout(refresh, PAUSE_MS);
