const filter = document.getElementById("filter");
const lists = [...document.querySelectorAll(".list")].map((list) => ({ list, wasOpen: list.open }));

filter.addEventListener("input", () => {
  const wanted = filter.value.trim().toLowerCase();
  let shown = 0;
  for (const entry of lists) {
    entry.items ??= [...entry.list.querySelectorAll(".item")].map((item) => [item, item.textContent.toLowerCase()]);
    const inTitle = entry.list.querySelector("h3").textContent.toLowerCase().includes(wanted);
    let found = 0;
    for (const [item, text] of entry.items) {
      item.hidden = !inTitle && !text.includes(wanted);
      found += !item.hidden;
    }
    entry.list.hidden = !found;
    entry.list.open = wanted ? found > 0 : entry.wasOpen;
    shown += found;
  }
  for (const more of document.querySelectorAll(".more")) more.open = Boolean(wanted);
  for (const section of document.querySelectorAll("section")) {
    section.hidden = Boolean(wanted) && !section.querySelector(".list:not([hidden])");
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

addEventListener("hashchange", () => {
  const target = document.getElementById(location.hash.slice(1));
  for (let at = target; at; at = at.parentElement.closest("details")) at.open = true;
  target?.scrollIntoView({ block: "center" });
});

// Paper cannot be clicked. The long lists stay closed, unless the reader has opened them.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details.printed:not([open])")];
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
