package flow

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// Check is a command or a request with its expectations. It needs no model. Copying, masking and the file format work
// by reflection, so a new field needs no code for them.
type Check struct {
	Run string `yaml:"run,omitempty" json:"run,omitempty"`
	// HTTP is a method and a URL, such as "POST $API/carts".
	HTTP    string            `yaml:"http,omitempty" json:"http,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty" json:"headers,omitempty"`
	Body    Body              `yaml:"body,omitempty" json:"body,omitzero"`
	Form    map[string]string `yaml:"form,omitempty" json:"form,omitempty"`
	// Within retries the check until it passes, for at most this long.
	Within Duration `yaml:"within,omitempty" json:"within,omitempty"`

	// Exit and Contains are expectations whose text is literal: $NAME is not replaced in them.
	Exit     int           `yaml:"exit,omitempty" json:"exit,omitempty"`
	Contains []string      `yaml:"contains,omitempty" json:"contains,omitempty"`
	Expect   []Expectation `yaml:"expect,omitempty" json:"expect,omitempty"`
	// Covers lists the criteria, numbered from 1, that are proved by each expectation with no Covers of its own.
	Covers []int `yaml:"covers,omitempty" json:"covers,omitempty"`
	// Capture maps the name of a variable to where its value is found.
	Capture map[string]Capture `yaml:"capture,omitempty" json:"capture,omitempty"`
}

// Expectation is a set of conditions on a check's output. It holds when all of them do.
type Expectation struct {
	Exit   *int     `yaml:"exit,omitempty" json:"exit,omitempty"`
	Status Statuses `yaml:"status,omitempty" json:"status,omitempty"`
	// Header applies the text conditions below to that response header instead of the body.
	Header      string  `yaml:"header,omitempty" json:"header,omitempty"`
	Contains    *string `yaml:"contains,omitempty" json:"contains,omitempty"`
	NotContains *string `yaml:"not_contains,omitempty" json:"not_contains,omitempty"`
	Equals      *string `yaml:"equals,omitempty" json:"equals,omitempty"`
	Matches     *string `yaml:"matches,omitempty" json:"matches,omitempty"`
	NotMatches  *string `yaml:"not_matches,omitempty" json:"not_matches,omitempty"`
	// JSON is a jq expression that must give true.
	JSON   *string `yaml:"json,omitempty" json:"json,omitempty"`
	Covers []int   `yaml:"covers,omitempty" json:"covers,omitempty"`
}

// textCondition is one of an expectation's conditions on text, with its YAML key. text is nil if it is not set.
type textCondition struct {
	key  string
	text *string
}

func (e Expectation) textConditions() []textCondition {
	return []textCondition{
		{"contains", e.Contains}, {"not_contains", e.NotContains}, {"equals", e.Equals},
		{"matches", e.Matches}, {"not_matches", e.NotMatches}, {"json", e.JSON},
	}
}

// Capture says where in a check's output to find a value for later checks and agents.
type Capture struct {
	// JSON is a jq expression.
	JSON string `yaml:"json,omitempty" json:"json,omitempty"`
	// Header names a response header. With Match, the header is searched instead of the body.
	Header string `yaml:"header,omitempty" json:"header,omitempty"`
	// Match is a pattern whose first group is the value.
	Match  string `yaml:"match,omitempty" json:"match,omitempty"`
	Secret bool   `yaml:"secret,omitempty" json:"secret,omitempty"`
}

// Covered returns the sorted numbers of the criteria that the check covers.
func (c Check) Covered() []int {
	var numbers []int
	for _, covers := range c.coverLists() {
		numbers = append(numbers, *covers...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// coverLists returns pointers to the Covers of the check and of each of its expectations.
func (c *Check) coverLists() []*[]int {
	lists := []*[]int{&c.Covers}
	for i := range c.Expect {
		lists = append(lists, &c.Expect[i].Covers)
	}
	return lists
}

// Without returns a copy that covers none of the given criteria. An expectation that covered only those is removed,
// unless it is on the exit status or the HTTP status.
func (c Check) Without(criteria []int) Check {
	c = clone(c)
	dropped := func(n int) bool { return slices.Contains(criteria, n) }
	c.Expect = slices.DeleteFunc(c.Expect, func(e Expectation) bool {
		onStatus := e.Exit != nil || e.Status != nil
		coversOthers := slices.ContainsFunc(e.Covers, func(n int) bool { return !dropped(n) })
		return len(e.Covers) > 0 && !onStatus && !coversOthers
	})
	for _, covers := range c.coverLists() {
		*covers = slices.DeleteFunc(*covers, dropped)
	}
	return c
}

// Key identifies a check. It is the same for checks that differ only in what they cover.
func (c Check) Key() string {
	c = clone(c)
	for _, covers := range c.coverLists() {
		*covers = nil
	}
	return compactJSON(c)
}

// Request splits HTTP into the method and the URL. A URL alone is a GET.
func (c Check) Request() (method, url string) {
	first, rest, _ := strings.Cut(strings.TrimSpace(c.HTTP), " ")
	if rest == "" || strings.ContainsAny(first, "$:/") {
		return "GET", strings.TrimSpace(c.HTTP)
	}
	return strings.ToUpper(first), strings.TrimSpace(rest)
}

// Command is what the check does, for a person to read: its script, or its
// request with the headers and the body on further lines.
func (c Check) Command() string {
	if c.HTTP == "" {
		return c.Run
	}
	method, url := c.Request()
	lines := []string{method + " " + url}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		lines = append(lines, name+": "+c.Headers[name])
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(c.Form)) {
		fields = append(fields, name+"="+c.Form[name])
	}
	if body := c.Body.Text + c.Body.JSON + strings.Join(fields, "&"); body != "" {
		lines = append(lines, body)
	}
	return strings.Join(lines, "\n")
}

// Duration is a length of time, written with its unit.
type Duration time.Duration

func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	return strings.Replace(s, "h0m", "h", 1)
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return errors.New("give a time above zero with its unit, such as 30s or 2m")
	}
	*d = Duration(parsed)
	return nil
}
