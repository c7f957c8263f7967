/** @type {("sampled" | "gap" | "tail")[]} */
const PARTS = ["sampled", "gap", "tail"];

/** Where each event's count went. A row is an event's number. */
class Ledger {
	/** @param {Period} period */
	constructor(period) {
		const { report, events } = period.facts;
		this.period = period;
		/** @type {(title: string, cell: (event: number, account: Account) => Child) => Column<number>} */
		const column = (title, cell) => ({
			title,
			cell: (event) => events[event].unavailable ? datum(NaN, "\u2013")
				: cell(event, this.period.accounts[event]),
		});
		this.table = new Table("ledger", [
			{ title: "event", style: "text name", cell: (event) => inert(report.events[event].name) },
			column("total", (event, { count }) => html("b", {}, countDatum(report.events[event], count))),
			...PARTS.map((part) => column(part, (event, account) => span("",
				countDatum(report.events[event], account[part]), shareBar(account[part], account.count)))),
			column("samples", (_, { samples }) => samplesDatum(samples)),
			column("coverage", (event) => {
				const coverage = orNaN(report.events[event].coverage);
				return datum(coverage, formatShare(Math.min(coverage, 1), 1) || "unknown");
			}),
			column("total from", (event) => this.period.isWhole ? report.events[event].total_source : "readouts"),
			{ title: "gap causes", style: "text", cell: (event) => this.causes(event) },
		]);
		this.node = card("ledger", "Ledger", [span("key", "total = sampled + gap + tail")], this.table.node,
			note("gap: counted at no known address. tail: counted after a task's last " +
				"sample. coverage: the share of the whole recording in which the event counted."));
	}

	/** @param {number} event */
	causes(event) {
		const { causes, report, events } = this.period.facts;
		if (events[event].unavailable) return span("tag", "unavailable");
		return this.period.accounts[event].byCause.flatMap((count, cause) =>
			count ? `${causes[cause]} ${formatCount(report.events[event], count)}` : []).join(", ");
	}

	/** @param {Period} period */
	show(period) {
		this.period = period;
		this.table.show([...period.facts.events.keys()]);
	}
}
