// The user's labels beside the landmarks: how many were found, and which were not.

const MOST_MISSED = 200;

function missedItem({ entity, start, end, met: [best] }) {
  const when = `${fullDate(start)}, ${spanText(start, end, log.step)}`;
  const nearest = best && cardLink(best, { class: "link" }, best.verdict === "dismiss" ? "you dismissed it" : `a weaker episode, rank ${best.rank}`);
  return html("li", {}, entity !== null && [html("bdi", {}, entity), ", "], `${when}: `, nearest || "no episode");
}

function drawLabels() {
  if (view.tab !== "learned" || !labels.length) return;
  // A landmark may be among those that this page has no room for.
  const isFound = ({ met, ranks }) => (met.length ? met.some((moment) => !moment.weak) : ranks[0] <= log.ranking.count);
  const missed = labels.filter((label) => !isFound(label)), finds = landmarksOf(moments).filter((moment) => !labelled.has(moment));
  put($("recall"),
    `The landmarks hold ${labels.length - missed.length} of your ${counted(labels.length, "label")}, and ${finds.length ? counted(finds.length, "new find") : "nothing new"}.`,
    finds.length && [" ", html("button", { class: "link", onclick: () => look({ ...FIRST_VIEW, judged: "new" }) }, "Show the new finds")]);
  $("missed").hidden = !missed.length;
  put($("missed").lastElementChild, missed.slice(0, MOST_MISSED).map(missedItem), missed.length > MOST_MISSED && html("li", {}, `and ${missed.length - MOST_MISSED} more`));
}
