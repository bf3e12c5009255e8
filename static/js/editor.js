// Puts the Ace editor in front of the hidden textarea that the form sends.

const textarea = document.getElementById("code-text");
const holder = document.getElementById("editor");

ace.config.set("useStrictCSP", true);
const editor = ace.edit(holder, {
  value: textarea.value,
  mode: `ace/mode/${holder.dataset.mode}`,
  tabSize: 2,
  wrap: true,
  minLines: 14,
  maxLines: 34,
  showPrintMargin: false,
  displayIndentGuides: false,
  useWorker: false,
  enableKeyboardAccessibility: true,
  textInputAriaLabel: textarea.getAttribute("aria-label"),
  placeholder: textarea.placeholder,
});
editor.session.on("change", () => {
  textarea.value = editor.getValue();
  textarea.dispatchEvent(new Event("input", { bubbles: true }));
});
// The server may fill the text in, as from a template.
textarea.form.addEventListener("redrawn", () => {
  const shown = editor.getValue().replaceAll("\r\n", "\n");
  if (textarea.value !== shown) editor.setValue(textarea.value, -1);
});
