// What every page shares. These are classic scripts, since a browser refuses modules that come from disk.
"use strict";

const hylo = {
  /** An element. Children that are strings become text, so a card's words can never become markup. */
  make(tag, attributes = {}, ...children) {
    const drawn = ["svg", "circle", "polyline", "polygon"].includes(tag);
    const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    for (const child of children.flat(Infinity)) element.append(child);
    return element;
  },

  byId: (id) => document.getElementById(id),

  loaded: new Map(),

  /** The data of one of the site's .js data files. */
  load(address) {
    if (!hylo.loaded.has(address)) {
      const script = hylo.make("script", { src: address });
      hylo.loaded.set(address, new Promise((resolve, reject) => {
        script.onload = () => resolve(script.payload);
        script.onerror = () => {
          hylo.loaded.delete(address);
          reject(new Error(`${address} could not be loaded. Reload the page to try again.`));
        };
      }));
      document.head.append(script);
    }
    return hylo.loaded.get(address);
  },

  /** The address is the one source of a page's view: a control only changes it, and the page is drawn from it. */
  view: {
    get: (name) => new URLSearchParams(location.search).get(name) ?? "",

    /** An empty value is left out, and Back undoes the change. Changes that follow each other in one `gesture`, such as typing
        a word, are one step, unless that would lead back to where the gesture began. */
    set(values, gesture = null) {
      const { view } = hylo;
      const address = view.with(values);
      if (address !== location.href) {
        const joins = gesture && view.last?.gesture === gesture && view.last.from !== address;
        if (!joins) view.last = { gesture, from: location.href };
        history[joins ? "replaceState" : "pushState"](null, "", address);
      }
      return Promise.all(view.watchers.map((draw) => draw()));
    },

    with(values, start = location.href) {
      const address = new URL(start);
      for (const [name, value] of Object.entries(values)) {
        if (value) address.searchParams.set(name, value);
        else address.searchParams.delete(name);
      }
      return address.href;
    },

    /** Keeps a search box's words in the address. Typing on is one step, erasing another, and typing over them a third. */
    follow(box, name) {
      box.oninput = ({ inputType = "" }) => {
        const [before, now] = [hylo.view.get(name), box.value];
        const erases = !inputType.startsWith("insert") && now.length < before.length;
        if (!erases && !(before && now.length > before.length)) hylo.view.last = null;
        hylo.view.set({ [name]: now }, erases ? "erase" : "type");
      };
    },

    last: null,
    watchers: [],

    watch(draw) {
      hylo.view.watchers.push(draw);
      for (const event of ["popstate", "pageshow"]) addEventListener(event, () => draw());
      draw();
    },
  },

  /** Text as a search sees it: without letter case and accents, and with Greek letters by name, so that pi finds π. */
  folded(text) {
    const plain = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" }; // these do not decompose
    const greek = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau upsilon phi chi psi omega";
    return text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "")
      .replace(/[øłđıßæœα-ω]/g, (letter) => plain[letter] ?? greek.split(" ")[letter.charCodeAt(0) - "α".charCodeAt(0)]);
  },

  /** Fills a block of code. A browser would else break its lines at a hyphen, inside a flag or a name. */
  setCode(code, text) {
    code.replaceChildren(...text.split(/(\s+)/).map((part, place) => (place % 2 ? part : hylo.make("span", { class: "whole" }, part))));
  },

  /** The mark of a pair's first or second policy. */
  sideMark: (side) => hylo.make("i", { class: `chip ${["first", "second"][side]}`, "aria-hidden": true }),
};

{
  const root = document.documentElement;
  root.classList.add("js");
  addEventListener("popstate", () => (hylo.view.last = null));
  // An episode's key has a #. Typed as it is, that starts the fragment, which would hide all that follows it.
  if (location.hash && /[?&]episode=((?!%23)[^&])*$/.test(location.search)) history.replaceState(null, "", location.href.replace("#", "%23"));
  const remembered = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // storage is switched off
    }
  };
  root.dataset.theme = remembered((store) => store.getItem("hylo-theme")) ?? "";

  // A table that is wider than the screen says so. A keyboard can scroll it only if it takes focus.
  addEventListener("load", () => {
    for (const box of document.querySelectorAll(".scroll, .md-typeset__scrollwrap")) {
      const sign = hylo.make("p", { class: "sideways", hidden: "" }, "Scroll sideways for more →");
      box.tabIndex = 0;
      box.before(sign);
      const sizes = new ResizeObserver(() =>
        requestAnimationFrame(() => (sign.hidden = box.scrollWidth <= box.clientWidth + 1)));
      for (const part of [box, box.firstElementChild]) sizes.observe(part);
    }
  });

  addEventListener("DOMContentLoaded", () => {
    hylo.byId("theme").onclick = () => {
      const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      root.dataset.theme = dark ? "light" : "dark";
      remembered((store) => store.setItem("hylo-theme", root.dataset.theme));
    };
    for (const code of document.querySelectorAll(".copyable code")) hylo.setCode(code, code.textContent);
    for (const block of navigator.clipboard ? document.querySelectorAll(".copyable") : []) {
      const button = hylo.make("button", { type: "button", class: "button quiet" }, "Copy");
      button.onclick = async () => {
        await navigator.clipboard.writeText(block.querySelector("code").textContent);
        button.textContent = "Copied";
        setTimeout(() => (button.textContent = "Copy"), 1500);
      };
      block.prepend(button);
    }
  });
}
