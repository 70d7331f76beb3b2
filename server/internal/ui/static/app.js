// The pages work without this. It keeps them up to date, and loads large values in place.

const main = document.getElementById("main");
const indicator = document.getElementById("live");
let paused = false;

/** @param {string} url @returns {Promise<Document>} */
async function fetchPage(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.redirected) {
    throw new Error("You are signed out.");
  }
  if (!response.ok) {
    throw new Error(page.getElementById("refusal")?.textContent ?? `The server answered ${response.status}.`);
  }
  return page;
}

/**
 * Makes one element like another while keeping its nodes, and so the focus, the selection and what is unfolded.
 * @param {Element} shown @param {Element} fresh
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh) || (shown.dataset.source && shown.dataset.source === fresh.dataset.source)) {
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || shown.getAttribute(name) === fresh.getAttribute(name)) {
      continue;
    }
    if (fresh.hasAttribute(name)) {
      shown.setAttribute(name, fresh.getAttribute(name));
    } else {
      shown.removeAttribute(name);
    }
  }

  const identity = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy(shown.childNodes, identity);
  const children = [...fresh.childNodes].map((wanted) => {
    const kept = spare.get(identity(wanted))?.shift();
    if (kept instanceof Element) {
      patch(kept, wanted);
    } else if (kept && kept.nodeValue !== wanted.nodeValue) {
      kept.nodeValue = wanted.nodeValue;
    }
    return kept ?? wanted;
  });
  for (const node of [...spare.values()].flat()) {
    node.remove();
  }
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) {
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
}

/** @param {"Live" | "Paused" | "Stale"} state @param {string} why */
function indicate(state, why) {
  indicator.dataset.state = state;
  indicator.textContent = state === "Stale" ? `Stale: ${why}` : state;
  indicator.title = why;
}

async function followLive() {
  indicator.hidden = false;
  indicate("Live", "Pause the updates");
  for (let wait = 500; main.hasAttribute("data-live"); ) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    const began = performance.now();
    if (!paused && !document.hidden) {
      await refresh();
    }
    wait = Math.max(1500, 10 * (performance.now() - began)); // a page that is costly to render is asked for less often
  }
  indicator.hidden = true;
}

async function refresh() {
  try {
    const page = await fetchPage(location.href);
    if (!paused) {
      patch(main, page.getElementById("main"));
      indicate("Live", "Pause the updates");
    }
  } catch (error) {
    indicate("Stale", error.message);
  }
}

/** @param {HTMLAnchorElement} link */
async function loadInPlace(link) {
  link.textContent = "Loading…";
  try {
    const loaded = (await fetchPage(link.href)).getElementById("loaded");
    const value = loaded.firstElementChild;
    link.replaceWith(...loaded.childNodes);
    value.focus();
  } catch (error) {
    link.textContent = `${error.message} Try again`;
  }
}

indicator.addEventListener("click", () => {
  paused = !paused;
  indicate(paused ? "Paused" : "Live", paused ? "Resume the updates" : "Pause the updates");
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-load]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    loadInPlace(link);
  }
  if (!event.target.closest(".menu")) {
    document.querySelector(".menu")?.removeAttribute("open");
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.closest("input, textarea")) {
    event.preventDefault();
    search.select();
  } else if (event.key === "Escape") {
    document.querySelector(".menu")?.removeAttribute("open");
  }
});

// A form that is come back to is a new request, not a repeat of the one that was sent.
addEventListener("pageshow", (event) => {
  const key = document.querySelector("input[name=key]");
  if (event.persisted && key) {
    key.value = crypto.getRandomValues(new Uint32Array(4)).join("");
  }
});

if (main.hasAttribute("data-live")) {
  followLive();
}
