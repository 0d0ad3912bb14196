// The browser's half of buttons.py. It is loaded with each page, and installs itself once.
if (!window.guarded) {
  window.guarded = true;
  // Not a pill: it presses itself if its click is held back, and the click would then release it.
  const PRESSABLE = '.stButton button, .stPageLink a, [data-variant="segmented_control"], .stDownloadButton button';
  const SENDING_MS = 300; // for a field's text to leave the browser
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
  listen("focusin", ({ target }) => target.closest?.('[class*="st-key-number_"]') && (target.inputMode = "decimal"));

  // When something appears above a field, Streamlit draws the field anew, without the focus or its unsent text.
  let held = null;
  listen("focusin", ({ target }) => {
    const key = target.closest?.(".stElementContainer")?.className.match(/st-key-(field|number)_\d+/)?.[0];
    held = key && target.matches(".stTextInput input, .stTextArea textarea") ? { field: target, key } : null;
  });
  listen("focusout", ({ target }) => setTimeout(() => held?.field === target && target.isConnected && (held = null)));
  new MutationObserver(() => {
    if (!held || held.field.isConnected) return;
    const { tagName, value, selectionStart, selectionEnd } = held.field;
    const anew = document.querySelector(`.${held.key} ${tagName}`);
    if (!anew) return;
    anew.focus();
    if (anew.value !== value) {
      // React overlooks a plain assignment.
      Object.getOwnPropertyDescriptor(Object.getPrototypeOf(anew), "value").set.call(anew, value);
      anew.dispatchEvent(new Event("input", { bubbles: true }));
    }
    anew.setSelectionRange(selectionStart, selectionEnd);
  }).observe(document.body, { childList: true, subtree: true });

  const showCaseDay = (timeline) => {
    const today = timeline.querySelector(".today");
    if (today) timeline.scrollLeft = today.offsetLeft + today.offsetWidth - 0.85 * timeline.clientWidth;
  };
  listen("animationstart", ({ target }) => target.matches(".timeline") && showCaseDay(target));
  let width = innerWidth; // a phone's height changes with every scroll, and its width when it is turned
  listen("resize", () => {
    if (width !== innerWidth) setTimeout(() => document.querySelectorAll(".timeline").forEach(showCaseDay), 400);
    width = innerWidth;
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
