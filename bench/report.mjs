// What the parts find, as Markdown.

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const figure = (value, unit) => `${digits.format(value)}${unit ? ` ${unit}` : ""}`;

export const table = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");

export class Report {
  tables = [];
  targets = [];

  /** `ours` and `theirs` are in `unit`; `beside` names the latter. */
  ratio(measure, { ours, theirs, unit, beside, most }) {
    this.targets.push({
      measure,
      found: `${figure(ours, unit)}: ${figure(ours / theirs)} × ${beside}, ${figure(theirs, unit)}`,
      target: `${most} ×`,
      met: ours / theirs <= most,
    });
  }

  limit(measure, { ours, unit, most }) {
    const [found, target] = [ours, most].map((value) => figure(value, unit));
    this.targets.push({ measure, found, target, met: ours <= most });
  }

  toString() {
    const rows = this.targets.map(({ measure, found, target, met }) => [
      measure,
      found,
      target,
      met ? "yes" : "**no**",
    ]);
    return [table(["Measure", "Found", "Target", "Met"], rows), ...this.tables].join("\n\n");
  }
}
