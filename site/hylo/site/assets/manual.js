// The theme wraps each copy button in a <nav>, which a screen reader would list as one more landmark.
"use strict";

new MutationObserver(() => {
  for (const nav of document.querySelectorAll(".md-code__nav:not([role])")) nav.setAttribute("role", "none");
}).observe(document.body, { childList: true, subtree: true });
