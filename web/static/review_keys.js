// Keyboard shortcuts. They use physical key codes, so that they also work with a Thai layout.

const TEXT_FIELDS = "input:not([type=checkbox], [type=range])";
const CONTROL_KEYS = /^(Enter|NumpadEnter|Space|Arrow.*)$/;
const REPEATING_KEYS = /^(KeyJ|KeyK|ArrowUp|ArrowDown)$/;

/** `actionsByCode` has the shortcuts. `onDigit(digit, hasShift)` handles 1 to 9. */
export function bindShortcuts(actionsByCode, onDigit) {
  // A control keeps Enter, Space and the arrows only if Tab focused it, and not after a click.
  let isTabFocus = false;
  addEventListener("pointerdown", () => (isTabFocus = false), true);

  function handleKey(event) {
    const { code, target } = event;
    if (code === "Tab") isTabFocus = true;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const isTextField = target.matches(TEXT_FIELDS);
    const leavesField = isTextField && event.key === "Enter" && target.id !== "custom-genre";
    if (code === "Escape" || leavesField) return target.blur();
    if (isTextField || (isTabFocus && target !== document.body && CONTROL_KEYS.test(code))) return;
    const digit = /^(?:Digit|Numpad)([1-9])$/.exec(code)?.[1];
    // The digit comes first: on a Thai layout, Digit2 types "/".
    const action = digit ? () => onDigit(Number(digit), event.shiftKey) : actionsByCode[event.key === "/" ? "Slash" : code];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    target.blur();
    if (!event.repeat || REPEATING_KEYS.test(code)) action();
  }
  addEventListener("keydown", handleKey, true);
}
