// Wiring: the views, the theme and the keys.

function openView(name) {
  for (const tab of $("tabs").children) {
    tab.setAttribute("aria-pressed", tab.dataset.view === name);
    $(tab.dataset.view).hidden = tab.dataset.view !== name;
  }
  $("who").hidden = !log.by || name === "learned";
  drawWeeks();
}

function switchTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

function stepCard(card, offset) {
  const next = shown[card ? shown.indexOf(momentOf(card)) + offset : 0];
  if (next && !$("peek").open) reveal(next);
}

// By position as well as by letter, so that they work on a Korean or Cyrillic layout.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || $("landmarks").hidden) return;
  const card = event.target.closest(".card");
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace("Key", "").toLowerCase();
  const act = {
    "/": () => $("search").focus(),
    j: () => stepCard(card, 1),
    k: () => stepCard(card, -1),
    y: () => card?.querySelector("[data-verdict=keep]").click(),
    x: () => card?.querySelector("[data-verdict=dismiss]").click(),
    n: () => card?.querySelector("input").focus(),
  }[key];
  if (!act) return;
  event.preventDefault();
  act();
}

function drawVerdicts() {
  document.querySelectorAll(".card").forEach(showOpinion);
  drawTray();
}

for (const tab of $("tabs").children) tab.onclick = () => openView(tab.dataset.view);
$("theme").onclick = switchTheme;
$("download").onclick = downloadVerdicts;
$("peek").onclick = ({ target }) => (target === $("peek") || target === $("close")) && $("peek").close();
document.addEventListener("keydown", onKey);
document.addEventListener("verdicts", drawVerdicts);
for (const draw of [drawControls, drawCalendar, drawTimeline, drawCards, drawWeeks]) document.addEventListener("view", draw);
// Another tab of the same log.
addEventListener("storage", ({ key }) => {
  if (key !== STORE) return;
  loadVerdicts();
  drawVerdicts();
});

put($("period"), ["from", dateText(scores.start), "to", dateText(scores.end - 1)].map(unbroken).join(" "));
startControls();
startCalendar();
startTimeline();
loadVerdicts();
drawTray();
look({});
