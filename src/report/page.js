// @ts-check
// Filters the list of skills. Everything else on the page works without a script.

{
  const form = /** @type {HTMLFormElement} */ (document.querySelector(".filters"));
  const count = /** @type {HTMLOutputElement} */ (form.querySelector("output"));
  const nothing = /** @type {HTMLElement} */ (document.querySelector("#no-match"));
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#skills details")]);

  /** @type {(text: string) => string} */
  const fold = (text) => text.normalize("NFC").toLowerCase();
  const texts = rows.map((row) => fold(row.textContent ?? ""));

  /** @type {() => void} */
  const filter = () => {
    const choices = new FormData(form);
    const words = fold(String(choices.get("words"))).match(/\S+/g) ?? [];
    const pack = choices.get("pack");
    const trait = String(choices.get("trait"));
    rows.forEach((row, index) => {
      const matches =
        (!pack || row.dataset.pack === pack) &&
        (!trait || row.classList.contains(trait)) &&
        words.every((word) => texts[index].includes(word));
      row.hidden = !matches;
    });
    const shown = rows.filter((row) => !row.hidden);
    const skills = shown.filter((row) => row.classList.contains("skill")).length;
    count.value = skills === 1 ? "1 skill" : `${skills} skills`;
    nothing.hidden = shown.length > 0;
  };

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A browser may restore the choices after a reload.
  addEventListener("pageshow", filter);
  form.hidden = false;
}
