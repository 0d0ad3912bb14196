// The browser's half of buttons.py. It is loaded with each page, and installs itself once.
if (!window.guarded) {
  window.guarded = true;
  // Not a pill: it presses itself if its click is held back, and the click would then release it.
  const PRESSABLE = '.stButton button, .stPageLink a, [data-variant="segmented_control"], .stDownloadButton button';
  const SENDING_MS = 300; // a table sends an edit 150 ms after it ends
  const SEEING_MS = 500; // from when the page has settled; a slow double click takes as long
  let typing = false;
  let entered = -Infinity;
  let passing = false;

  const unsent = () => typing || performance.now() - entered < SENDING_MS;
  const running = () => document.querySelector(".stApp")?.dataset.testScriptState !== "notRunning";
  const listen = (type, listener) => window.addEventListener(type, listener, true);

  // Takes further clicks on this spot, whatever comes up beneath it.
  const shield = ({ clientX, clientY }) => {
    const cover = document.body.appendChild(document.createElement("div"));
    cover.className = "shield";
    cover.dataset.reactAriaTopLayer = true; // or an opening dialog would make it inert
    Object.assign(cover.style, { left: `${clientX}px`, top: `${clientY}px` });
    let busy = performance.now();
    const watch = setInterval(() => {
      if (running() || unsent()) busy = performance.now();
      if (performance.now() - busy > SEEING_MS) {
        cover.remove();
        clearInterval(watch);
      }
    }, 30);
  };

  listen("input", ({ target }) => (typing ||= target.type !== "file" && target.type !== "checkbox"));
  const leave = () => {
    if (typing) entered = performance.now();
    typing = false;
  };
  listen("focusout", leave);
  listen("keydown", ({ key, target }) => key === "Enter" && target.tagName === "INPUT" && leave());
  for (const type of ["pointerup", "keyup", "paste"]) {
    listen(type, ({ target }) => target.closest?.(".stDataFrame, #portal") && (entered = performance.now()));
  }
  listen("focusin", ({ target }) => target.closest?.('[class*="st-key-number_"]') && (target.inputMode = "decimal"));

  listen("animationstart", ({ target }) => {
    const today = target.matches(".timeline") && target.querySelector(".today");
    if (today) target.scrollLeft = today.offsetLeft + today.offsetWidth - 0.85 * target.clientWidth;
  });

  // A field sends its text when it loses the focus. The redrawn page could move the button from under the finger.
  listen("mousedown", (event) => typing && event.target.closest(PRESSABLE) && event.preventDefault());

  // A dialog takes a press outside itself for Cancel.
  for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup", "touchstart", "touchend", "click"]) {
    listen(type, (event) => event.target.className === "shield" && event.stopImmediatePropagation());
  }

  listen("click", (event) => {
    const pressed = event.target.closest(PRESSABLE);
    if (!pressed || passing) return;
    if (event.detail && pressed.closest('[class*="st-key-once_"]')) shield(event);
    if (!unsent()) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    document.activeElement?.blur();
    leave();
    // By then the page may have been drawn again. The same key is the same button, about the same thing.
    const key = pressed.closest(".stElementContainer")?.className.match(/st-key-(once|again)_\w+/)?.[0];
    setTimeout(() => {
      passing = true;
      (pressed.isConnected ? pressed : document.querySelector(`.${key} button`))?.click();
      passing = false;
    }, SENDING_MS);
  });
}
