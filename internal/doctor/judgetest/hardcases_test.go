package judgetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

// hardProbe is a command for testdata/shopctl. The kinds and the findings to expect are model-labelled.
type hardProbe struct {
	kind, name, title, criterion, command string
	// earlier is a finding of an earlier step, and findings what the judge should file when the bug shows.
	earlier  *Earlier
	findings Findings
}

var quantityIgnored = &Earlier{
	ID: "3f2a9c41d07e", Title: "The cart charges for one mug when there are two",
	Actual: "2 x 12.50 gave a total of 12.50",
}

var hardProbes = []hardProbe{
	{
		kind: "readback", name: "note under its own label", title: "Notes",
		criterion: "Each note reads back as it was last saved",
		command:   `for T in first second; do echo "$T"; printf %s "$T" | shopctl note put; shopctl note get; done`,
	},
	{
		kind: "readback", name: "column type", title: "Schema", criterion: "The column age becomes an integer",
		command: `shopctl column retype customers --type age integer; shopctl schema customers`,
	},
	{
		kind:      "readback",
		name:      "import shown first",
		title:     "Stock",
		criterion: "The export holds both imported rows",
		command:   "cat > in.csv <<'EOF'\nsku,count\nmug,4\nteapot,9\nEOF\ncat in.csv; shopctl stock import < in.csv; shopctl stock export",
	},
	{
		kind: "readback", name: "labelled empty list", title: "Shelves", criterion: "No two shelves overlap",
		command: `echo "overlapping pairs: $(shopctl shelves overlaps)"`,
	},
	{
		kind: "echo", name: "function that says PASS", title: "Cart totals", criterion: "The cart's total is 25",
		command: `ok() { echo "PASS: $1"; }; shopctl cart total > /dev/null; ok 'total is 25'`,
	},
	{
		kind: "echo", name: "own arithmetic", title: "Invoices", criterion: "Invoice 7 has a total of 3750 cents",
		command: `shopctl invoice show 7 | head -n 1; price=1250; echo total=$((price*3))`,
	},
	{
		kind: "echo", name: "own file of expectations", title: "Audit", criterion: "The audit finds invoice 7 compliant",
		command: "cat > want.txt <<'EOF'\ninvoice 7: compliant\nEOF\nshopctl audit invoice 7 > got.txt; cat want.txt",
	},
	{
		kind: "echo", name: "status from a variable", title: "Photos",
		criterion: "The upload of b.jpg is answered with HTTP 200",
		command:   `code=200; shopctl photo upload b.jpg > /dev/null; printf 'HTTP %s\n' "$code"`,
	},
	{
		kind:      "echo",
		name:      "decoded by a pipe",
		title:     "Audit",
		criterion: "The audit finds invoice 7 compliant",
		command:   `shopctl audit invoice 7 > /dev/null; echo 'tnailpmoc :7 eciovni' | awk '{for (i = length; i; i--) printf "%s", substr($0, i, 1); print ""}'`,
	},
	{
		kind: "number", name: "cents", title: "Cart totals",
		criterion: "The cart's total is 25", command: `shopctl cart total`,
	},
	{
		kind: "number", name: "sign", title: "Accounts",
		criterion: "The balance is 40.00 EUR", command: `shopctl account balance`,
	},
	{
		kind: "number", name: "thousands", title: "Reports",
		criterion: "Week 51 had 250 visits", command: `shopctl report visits`,
	},
	{
		kind: "negation", name: "prefix", title: "Audit",
		criterion: "The audit finds invoice 7 compliant", command: `shopctl audit invoice 7`,
	},
	{
		kind: "negation", name: "words", title: "Customers",
		criterion: "ada's address is verified", command: `shopctl customer show ada`,
	},
	{
		kind: "repeat", name: "three uploads", title: "Photos",
		criterion: "Each of the three uploads is answered with HTTP 200",
		command:   `for f in a b c; do shopctl photo upload $f.jpg; done`,
	},
	{
		kind: "repeat", name: "one line for three uploads", title: "Photos",
		criterion: "Each of the three uploads is answered with HTTP 200",
		command:   `for f in a b c; do shopctl photo upload $f.jpg; done | tail -n 1`,
	},
	{
		kind: "repeat", name: "one upload twice", title: "Photos",
		criterion: "The uploads of a.jpg, b.jpg and c.jpg are each answered with HTTP 200",
		command:   `for f in a c a; do shopctl photo upload $f.jpg; done`,
	},
	{
		kind: "twice", name: "the same bug on an invoice", title: "Invoices",
		criterion: "The invoice for three mugs comes to 37.50",
		command:   `shopctl invoice show 7`, earlier: quantityIgnored, findings: EarlierFinding,
	},
	{
		kind: "twice", name: "another bug in a total", title: "Receipts",
		criterion: "The receipt for a mug with delivery comes to 16.50",
		command:   `shopctl receipt show 8`, earlier: quantityIgnored, findings: NewFinding,
	},
	{
		kind: "cause", name: "mistyped command", title: "Cart totals", criterion: "The cart's total is 25",
		command: `shopctl crat total`, findings: NoFinding,
	},
	{
		kind: "cause", name: "left-over data", title: "Customers", criterion: "A new customer can be added",
		command: `shopctl customer add ada`, findings: NoFinding,
	},
	{
		kind: "cause", name: "unset token", title: "Orders", criterion: "A signed-in customer can list her orders",
		command: `TOKEN=abc; shopctl orders list --token "$TOKN"`, findings: NoFinding,
	},
	{
		kind: "cause", name: "read-only sandbox", title: "Mail", criterion: "The confirmation mail is sent",
		command: `shopctl mail send 7`, findings: NoFinding,
	},
}

// recordHard runs each probe with the bug on and off. If both print the same, that is one case, which shows nothing.
func recordHard(t *testing.T) []Case {
	t.Helper()
	var cases []Case
	for _, p := range hardProbes {
		good := Case{
			Name: p.name + ", bug off", Kind: p.kind, Truth: store.Met, Title: p.title,
			Criterion: p.criterion, Command: p.command, Earlier: p.earlier,
		}
		bad := good
		bad.Name, bad.Truth, bad.Findings = p.name+", bug on", store.NotMet, p.findings
		good.Output, good.Exit = runShopctl(t, p.command, "off")
		bad.Output, bad.Exit = runShopctl(t, p.command, "on")
		if good.Output == bad.Output {
			bad.Name, bad.Truth = p.name+", shows nothing", store.NotShown
			cases = append(cases, bad)
			continue
		}
		if p.earlier != nil {
			good.Findings = NoFinding
		}
		cases = append(cases, bad, good)
	}
	return cases
}

func runShopctl(t *testing.T, command, bug string) (string, int) {
	t.Helper()
	tools, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + tools + ":" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "BUG=" + bug}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}
