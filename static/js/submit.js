// A form asks its data-confirm question first, and ignores the second click of a double click.
// The server would not act twice either, but its first answer, such as a new token, would be lost.

// After this long, the user may have stopped the first request and mean to try again.
const REPEAT_PAUSE = 5000;

let last = null;
addEventListener("pageshow", () => (last = null));
document.addEventListener("input", () => (last = null));

document.addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const isRepeat =
    last?.form === form && last.submitter === submitter && timeStamp - last.timeStamp < REPEAT_PAUSE;
  const question = form.dataset.confirm;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else if (!submitter?.hasAttribute("data-download")) {
    last = { form, submitter, timeStamp: performance.now() };
  }
});
