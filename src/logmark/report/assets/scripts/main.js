// Wiring: the views, the theme and the keys.

function isDark() {
  const { colorScheme } = document.documentElement.style;
  return colorScheme ? colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

function stepCard(card, offset) {
  const next = shown[card ? shown.indexOf(momentOf(card)) + offset : 0];
  if (next && !$("peek").open) goTo(next, "keys");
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

function drawAroundCards(source) {
  drawControls(source);
  drawCalendar();
  drawTimeline();
  drawLabels();
}

$("theme").onclick = () => (document.documentElement.style.colorScheme = isDark() ? "light" : "dark");
$("download").onclick = downloadVerdicts;
$("done").onclick = () => ($("next").hidden = true);
document.addEventListener("keydown", onKey);
document.addEventListener("view", ({ detail: source }) => {
  drawAroundCards(source);
  drawCards();
  drawWeeks();
});
document.addEventListener("verdicts", ({ detail: moment }) => {
  rerankCards(moment, () => drawAroundCards("verdicts"));
  writeAddress("verdicts");
  drawTray();
});
addEventListener("popstate", readAddress);

put($("about-scores"), log.aboutScores);
startControls();
startCalendar();
startTimeline();
startCards();
if (served) startConnection();
else startStorage();
drawTray();
readAddress();
