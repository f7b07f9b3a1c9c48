const filter = document.getElementById("filter");
const lists = [...document.querySelectorAll(".list")].map((list) => ({ list, wasOpen: list.open }));

filter.addEventListener("input", () => {
  const wanted = filter.value.trim().toLowerCase();
  let shown = 0;
  for (const entry of lists) {
    entry.items ??= [...entry.list.querySelectorAll(".item")].map((item) => [item, item.textContent.toLowerCase()]);
    const inTitle = entry.list.querySelector("h2").textContent.toLowerCase().includes(wanted);
    let found = 0;
    for (const [item, text] of entry.items) {
      item.hidden = !inTitle && !text.includes(wanted);
      found += !item.hidden;
    }
    entry.list.hidden = !found;
    entry.list.open = wanted ? found > 0 : entry.wasOpen;
    shown += found;
  }
  document.getElementById("shown").textContent = wanted ? `${shown} found` : "";
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
