/* The shapes of the data that report_page.c and print_html.c write. Times are nanoseconds. */

/* TypeScript has its own only from version 5.1. */
declare class DecompressionStream extends TransformStream {
	constructor(format: string);
}

type Child = Node | string | null | false | undefined;
type ByName = Record<string, number | null>;
type Finding = { code: string; message: string };
type Quantity = { name: string; unit: string; scale?: number };

interface Column<Row> {
	title: string;
	cell(row: Row): Child;
	/* What it sorts by. NaN goes last. */
	key?(row: Row): number | string;
	style?: string;
}

/* These three are what `report --format json` prints. */
interface ReportEvent extends Quantity {
	total_source: string;
	coverage: number | null;
	estimate?: number;
	margin?: number;
}
interface ReportRow {
	[field: string]: unknown;
	symbol?: string;
	object?: string | null;
	blended: boolean;
	metrics: ByName;
}
interface Printed {
	complete: boolean;
	events: ReportEvent[];
	metrics: ByName;
	rows: ReportRow[];
	findings: Finding[];
}

interface Metric {
	name: string;
	percent: boolean;
	estimated: boolean;
	approximate: boolean;
	/* Its place in the top-down bar, from 1; or 0. */
	part: number;
	/* In postfix order: a number, an event in brackets, or an operation of base/formula.h. */
	steps: (number | null | [number] | string)[];
}

/* User code, kernel code, a task, a gap, a tail, a note. */
type FrameKind = 0 | 1 | 2 | 3 | 4 | 5;
/* With no name, it stands for the object. Namesakes in one object differ in `twin`, and have a `start`. */
type Label = [name: string | null, object: string | null, kind: FrameKind, twin: number, start: number];
/* The part of a view that chooses a function. With no object, it is every one of that name. */
type Choice = { function: string; object: string; twin: string };

interface Facts {
	report: Printed;
	sources: { path: string; subject: string; duration: number }[];
	fields: string[];
	byCode: boolean;
	/* A filter left some code out. */
	lacksCode: boolean;
	membersOverrun: boolean;
	followsLeaders: boolean;
	mainEvent: number;
	/* -1 where the recordings disagree. */
	events: {
		leader: number; isWait: boolean; placedBy: number; partOf: number; throttled: boolean; unavailable: string | null;
		lacksChunks: boolean;
		/* Its counts are changes, and a stretch has their sum since the start. */
		isLevel: boolean;
		/* It is of the heap, and sampled by bytes. */
		isWeighed: boolean;
		/* A sum of 0 is no count. */
		lacksZero: boolean;
		/* A narrower page would have another peak, which this one cannot find. */
		isPeak: boolean;
		isPath: boolean;
	}[];
	metrics: Metric[];
	samplesMin: number;
	from: number;
	/* The end of --time, or 0. */
	limit: number;
	step: number;
	tracksTime: boolean;
	someTasks: boolean;
	/* For each slice, a bit for each of `causes`. */
	gapCauses: number[];
	causes: (string | null)[];
	series: { event: number; factor: number }[][];
	hasStacks: boolean;
	folded: boolean;
	/* The tree holds only these of one function. */
	rooted: "callers" | "callees" | null;
	/* By row, as in a label; empty if there are none. */
	twins: number[];
	/* Those with tasks whose heap cannot be seen. */
	unseenRows: number[];
	labels: Label[];
	facetCount: number;
	/* They always include comm, pid, tid and cpu. */
	facetFields: FacetField[];
	fieldsLeftOut: string[];
	spanLabels: Label[];
	/* With no kind, they are waits. `count` is of the recording, and not of the page. */
	spanSeries: { kind: string | null; name: string; count: number; inexact: number }[];
	spanDetails: [number, Span["details"]][];
	shortLegs: number;
	lacksCalls: boolean;
	hasPath: boolean;
	hasWholePath: boolean;
	sentences: string[];
	/* For each slice, whether counting was switched off for most of it. */
	off: boolean[];
	/* The report that the page shows, less its --time and its --tid. */
	command: string;
	/* The same, less the flags that choose its rows. */
	plainCommand: string;
	tids: string;
	hasLines: boolean;
	lines: SourceLine[];
	verdict: string | null;
}

/* With no text if the file is newer than the program. One with no path is the rest of its function. */
type SourceLine = {
	symbol: string; object: string | null; twin: number;
	path?: string; line?: number; text: string | null; counts: number[];
};
/* Some of what the URL holds. */
type View = Record<string, string>;
/* `ends` leads from a node of the cube to the one that has its own counts, where they differ. */
type Tree = { parents: Uint32Array; labels: Uint32Array; ends?: Uint32Array; depthMax: number };

interface FacetField {
	name: string;
	/* The first is null, for unknown. */
	values: (string | number | boolean | null)[];
	/* For each value, what follows --where in a shell. */
	conditions: string[];
	byFacet: number[];
	/* Of regions: each nest is the values whose condition it passes. */
	nestByFacet?: number[];
	nests?: number[][];
}

/* Nanoseconds from the start of the recording, half-open. */
type Times = { from: number; to: number };
/* A wait, a call, or a leg of the critical path. `id` is its place in its list. */
interface Span extends Times {
	id: number; length: number; recording: number; tid: number; series: number; facet: number; stack: number;
	marks: number;
	details: [field: string, value: string][];
	/* By event. */
	counts: Map<number, number>;
}
type Group = { field: FacetField; value: number };
type TaskLane = { lanes: TaskLanes; value: number };

/* The rows of a table of counts. */
interface Grouping {
	key: string;
	/* Unless they are the report's, the rows are its values. */
	field?: FacetField;
	fields: string[];
	rows: ReportRow[];
	sums(period: Period): Amounts[];
	/* Where a name is more than text. */
	nameOf(period: Period, row: number, field: string): Child;
}

/* What a flame graph shows. */
interface Picture {
	layout: FlameLayout;
	/* The widths, by node. */
	counts: Float64Array;
	/* During a search: what it finds by label, and what stays bright by node. */
	found: boolean[] | null;
	lit: Uint8Array | null;
	paintOf(node: number): { ground?: string; text?: string; mark?: string };
	describe(node: number): Child[];
	/* It is asked before the frames are painted. */
	keyFor(boxes: Box[]): Child[];
}

/* Slices, half-open. */
type Stretch = { from: number; to: number };
/* One event, by row, node or the like. Equal arrays may be one and the same. */
type Amounts = { counts: Float64Array; samples: Float64Array; estimates: Float64Array };
/* The cells that have a value, in order. `firsts` has where each slice begins. */
type CellColumn = { cells: Uint32Array; values: Float64Array; firsts: Uint32Array };
type Amount = { count: number; samples: number; estimate: number };
interface Account extends Amount {
	sampled: number;
	gap: number;
	tail: number;
	byCause: number[];
	/* The part of the count that tasks can claim. */
	ofTasks: number;
}

type Box = { node: number; depth: number; left: number; width: number };

/* These four are what `compare --format json` prints. */
interface Contrast {
	event: string;
	base: number | null;
	new: number | null;
	change: number | null;
	low: number | null;
	high: number | null;
	p: number | null;
	verdict: string;
	estimated?: boolean;
}
interface Change extends Contrast {
	[field: string]: unknown;
	symbol: string | null;
	object: string | null;
	depth?: number | null;
}
interface Interval extends Contrast {
	from: number;
	to: number;
	symbol: string | null;
}
interface Result {
	base: string;
	new: string;
	runs: [number, number];
	tripped?: boolean;
	rows: Change[];
	intervals?: Interval[];
}

type ChangeTree = { rows: Change[]; layout: FlameLayout };
type Digest = { answer: string; gate: string | null; judgement: string; parting: string | null; notes: string[] };

interface ComparisonFacts {
	comparison: { results: Result[]; findings: Finding[] };
	events: (Quantity & { borrows: boolean; isMetric: boolean })[];
	/* The commands that print the same. The second is null if `tree` has no results. */
	command: string;
	treeCommand: string | null;
	/* The kind of call that the rows are. */
	calls: string | null;
	/* `tree` lacks its narrowest rows. */
	isThinned: boolean;
	isTree: boolean;
	children: boolean;
	upward: boolean;
	root: string | null;
	/* With no results unless the runs have stacks, and the comparison is no tree itself. */
	tree: { results: Result[] };
	/* The command of each variant, and the fields of --sort. */
	subjects: string[];
	fields: string[];
	/* One for each result. */
	digests: Digest[];
	work: string | null;
}
