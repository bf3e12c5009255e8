// Pages are drawn by the server. This keeps them current: a form[data-live] is sent as it is
// typed, and an element with data-poll is fetched again for as long as it has that attribute.

import { Idiomorph } from "../vendor/idiomorph-0.8.0/idiomorph.esm.js";

const TYPING_PAUSE = 350;
const POLL_PAUSE = 1000;
const IDLE_PAUSE = 5000;

let leaving = false;
// The Back button can bring this page back as it was left.
addEventListener("pageshow", () => {
  leaving = false;
  // What is asked for after coming back is a new request.
  for (const key of document.getElementsByName("idempotency_key")) {
    key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
});

// The nodes that stay are kept, so that focus, the caret, scrolling and open menus survive.
function morph(element, fresh) {
  const callbacks = {
    beforeNodeMorphed: (old) => !old.hasAttribute?.("data-keep"),
    beforeAttributeUpdated(name, node, change) {
      // The server never sends back what was typed into a private control.
      if (node.hasAttribute("data-private") && ["value", "checked"].includes(name)) return false;
      return name !== "open" || change !== "remove";
    },
  };
  Idiomorph.morph(element, fresh, { callbacks });
}

// Gives the server's new version of the element, or nothing if the browser is sent elsewhere.
async function fetchElement(element, url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Live": "1" } });
  if (response.status === 204 || response.redirected) {
    leaving = true;
    location.assign(response.headers.get("Location") ?? response.url);
    return null;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(element.getAttribute("id"));
  if (!fresh) {
    const cause = page.querySelector(".door h1")?.textContent;
    throw new Error(`The server answered ${response.status}.`, { cause });
  }
  return fresh;
}

function showTrouble(error) {
  document.getElementById("trouble").hidden = !error;
  document.getElementById("trouble-cause").textContent = error?.cause ?? "";
}

function enliven(form) {
  const actions = [];
  let edits = 0;
  let timer;
  let sending = false;
  let downloading = false;

  async function send(action) {
    clearTimeout(timer);
    if (leaving || (action && action === actions.at(-1))) return;
    actions.push(action);
    if (sending) return;
    sending = true;
    form.setAttribute("aria-busy", "true");
    try {
      while (actions.length && !leaving) await sendFirst();
      showTrouble(null);
    } catch (error) {
      actions.length = 0;
      showTrouble(error);
    }
    sending = false;
    form.removeAttribute("aria-busy");
  }

  async function sendFirst() {
    const [action] = actions;
    const editsSent = edits;
    const body = new URLSearchParams(new FormData(form));
    body.set("action", action);
    const fresh = await fetchElement(form, location.href, { method: "POST", body });
    // An answer to what has been typed over since would undo that typing, so ask again.
    if (leaving || edits !== editsSent) return;
    clearTimeout(timer);
    const panels = form.getElementsByTagName("section");
    const place = [...panels].indexOf(document.activeElement.closest("section"));
    morph(form, fresh);
    // A button may take its own panel away, and the keyboard goes on in the one in its place.
    if (document.activeElement === document.body) {
      panels[place]?.querySelector("input:not([hidden] *)")?.focus();
    }
    actions.shift();
    form.dispatchEvent(new Event("redrawn"));
    if (/^(save|check|test)\b/.test(action)) {
      form.querySelector(".fault, [data-answer]")?.scrollIntoView({ block: "center" });
    }
  }

  form.addEventListener("input", ({ target }) => {
    edits += 1;
    clearTimeout(timer);
    const isChoice = target.matches("select, [type=radio], [type=checkbox]");
    timer = setTimeout(send, isChoice ? 0 : TYPING_PAUSE, "");
  });
  form.addEventListener("submit", (event) => {
    downloading = event.submitter?.hasAttribute("data-download");
    if (downloading) return;
    event.preventDefault();
    send(event.submitter?.value ?? "");
  });
  addEventListener("beforeunload", (event) => {
    if (edits && !leaving && !downloading) event.preventDefault();
    downloading = false;
  });
}

async function poll(element) {
  while (element.hasAttribute("data-poll")) {
    const pause = element.hasAttribute("data-idle") ? IDLE_PAUSE : POLL_PAUSE;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    try {
      const fresh = await fetchElement(element, element.dataset.poll || location.href);
      if (!fresh) return;
      morph(element, fresh);
      showTrouble(null);
    } catch (error) {
      showTrouble(error);
    }
  }
}

document.querySelectorAll("form[data-live]").forEach(enliven);
document.querySelectorAll("[data-poll]").forEach(poll);

// A graph that is wider than the screen opens at the page's own job.
for (const node of document.querySelectorAll(".graph [aria-current]")) {
  const frame = node.closest(".table-responsive");
  const [inner, outer] = [node, frame].map((each) => each.getBoundingClientRect());
  frame.scrollLeft += inner.x + inner.width / 2 - (outer.x + outer.width / 2);
}

// Arrow keys change a closed list at each step, so by keyboard a filter waits for Enter.
let lastKey = "";
document.addEventListener("pointerdown", () => (lastKey = ""));
document.addEventListener("keydown", ({ key, target }) => {
  const wasStepping = /^Arrow/.test(lastKey);
  lastKey = key;
  if (key === "Enter" && wasStepping && target.matches("[data-submit] select")) {
    target.form.requestSubmit();
  }
});

document.addEventListener("change", ({ target }) => {
  const isFilter = target.matches("[data-submit] select, [data-submit] [type=checkbox]");
  if (isFilter && !/^Arrow/.test(lastKey)) {
    target.form.requestSubmit();
  }
  if (target.dataset.ticks) {
    for (const box of document.getElementsByName(target.dataset.ticks)) box.checked = target.checked;
  }
});
document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".more[open]")) menu.open = menu.contains(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".more[open] > summary")?.click();
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
