// The threshold slider, and each encounter of a cohort with the reason why it counted as it did.
const COUNTED = ["true negative", "false negative", "false positive", "true positive"];
const WHICH = { max: "riskiest", first: "first", last: "last" };
const brief = (number) => String(Number(number.toPrecision(6)));

tables["risk-scores"] = (own, run) => {
  const isScored = (row) => own.scores[row] > 0;
  const alerts = (row, threshold) => own.score[row] !== null && own.sign * own.score[row] >= own.sign * threshold;
  const counted = (row, threshold) => COUNTED[2 * alerts(row, threshold) + own.happened[row]];
  const score = (row) => (own.threshold === null || !isScored(row) ? null : +(alerts(row, own.threshold) === !!own.happened[row]));
  const moment = (hours) => (own.isDated ? new Date(hours * 3.6e6 + 0.5).toISOString().slice(0, 16).replace("T", " ") : `hour ${brief(hours)}`);
  const outcome = (row) => (!own.happened[row] ? "no event" : (own.eventAt?.[row] ?? null) === null ? "event" : `event at ${moment(own.eventAt[row])}`);
  const said = (row) => (own.score[row] !== null ? `score ${brief(own.score[row])}` : isScored(row) ? "no score in time" : "no score");
  let picked = own.threshold;

  function* reasons(row) {
    yield `It has ${own.scores[row]} ${own.scores[row] === 1 ? "score" : "scores"}, and the outcome is: ${outcome(row)}.`;
    if (!isScored(row)) return yield "It is missing, so the figures leave it out, and gates count it against the system.";
    if (own.late?.[row]) yield `Left out: ${own.late[row]} from the event onward.`;
    if (own.early?.[row]) yield `Left out: ${own.early[row]} from more than ${own.window} hours before the event.`;
    if (own.score[row] === null) yield "No score is left, so it ranks below every other encounter.";
    else if (own.scores[row] > 1) yield `The ${WHICH[own.repeated]} that counts is ${brief(own.score[row])}.`;
    for (const threshold of new Set([own.threshold, picked].filter((each) => each !== null))) {
      const whose = threshold === own.threshold ? "the threshold" : "the slider's threshold of";
      yield `At ${whose} ${threshold} it ${alerts(row, threshold) ? "alerts" : "is silent"}, and so is a ${counted(row, threshold)}.`;
    }
    if (own.lead?.[row]) yield `At the threshold ${own.threshold}, its first alert came ${own.lead[row].toFixed(1)} hours before the event.`;
    if (own.reported?.[row] === 0) yield "Its patient helped to find the threshold, so no figure at a threshold counts it.";
    if (own.perPrediction) yield "The figures count each of its scores by itself.";
  }

  return {
    score,
    outcome: (row) => (isScored(row) ? ["wrong", "correct"][score(row)] ?? "scored" : "missing"),
    line: (row) => [said(row), outcome(row), picked !== null && isScored(row) && `${counted(row, picked)} at ${picked}`].filter(Boolean).join("; "),
    blocks: (row) => [
      ["why it counted so", [...reasons(row)].join("\n")],
      ["its groups", values[run.groups].filter(([, , rows]) => rows.includes(row)).map(([name, value]) => `${name}: ${value}`).join("; ") || "none"],
      ["every score, with its time", `wardround show ${run.id} ${values[run.cases][row]}`],
    ],
    *narrowings(wanted) {
      picked = wanted.has("threshold") ? Number(wanted.get("threshold")) : own.threshold;
      const [kind, threshold] = [wanted.get("counted"), picked];
      if (kind) yield [`each a ${kind} at ${threshold}`, (row) => isScored(row) && own.reported?.[row] !== 0 && counted(row, threshold) === kind];
    },
  };
};

for (const panel of document.querySelectorAll("[data-thresholds]")) {
  const points = JSON.parse(panel.dataset.thresholds);
  const slider = panel.querySelector("input");
  const show = () => {
    const point = points[slider.value];
    slider.setAttribute("aria-valuetext", point.said.threshold);
    for (const each of panel.querySelectorAll("[data-said]")) each.textContent = point.said[each.dataset.said] ?? "none";
    for (const each of panel.querySelectorAll("a[data-counted]")) {
      const wanted = { run: panel.dataset.run, counted: each.dataset.counted, threshold: point.threshold };
      each.setAttribute("href", `#episodes?${new URLSearchParams(wanted)}`);
    }
    for (const dot of panel.querySelectorAll("[data-dot]")) {
      const place = point.dots[dot.dataset.dot];
      dot.toggleAttribute("hidden", !place);
      if (place) ["cx", "cy"].forEach((name, at) => dot.setAttribute(name, place[at]));
    }
  };
  slider.addEventListener("input", show);
  slider.closest("label").hidden = false;
  show();
}
