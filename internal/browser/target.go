package browser

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/internal/text"
)

// targetPart is one piece of a target, between two `>`. page/find.js reads it.
type targetPart struct {
	// Kind is a role, one of lookupKinds, or "ref".
	Kind     string   `json:"kind"`
	Name     *string  `json:"name,omitempty"`
	Pattern  *string  `json:"pattern,omitempty"`
	Flags    string   `json:"flags,omitempty"`
	Ref      int      `json:"ref,omitempty"`
	States   []string `json:"states,omitempty"`
	Position int      `json:"position,omitempty"`
}

// locator is a parsed target.
type locator []targetPart

var (
	lookupKinds = []string{"text", "label", "testid", "css"}
	roles       = strings.Fields(
		`alert alertdialog application article banner blockquote button caption cell checkbox columnheader
		combobox complementary contentinfo definition deletion dialog document feed figure form grid gridcell group heading iframe image
		insertion link list listbox listitem log main marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation
		note option paragraph progressbar radio radiogroup region row rowheader scrollbar search searchbox separator slider spinbutton
		status switch tab table tablist tabpanel term textbox timer toolbar tooltip tree treegrid treeitem`,
	)
	states = strings.Fields(
		`checked unchecked mixed selected unselected pressed expanded collapsed current disabled enabled
		readonly required invalid busy focused`,
	)
)

var partSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\s*(?:@e(?P<ref>\d{1,9})|(?P<kind>[a-z]+(?:-[a-z]+)*)\s*` +
		`(?:(?P<name>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|/(?P<pattern>(?:[^/\\[]|\\.|\[(?:[^\]\\]|\\.)*\])+)/(?P<flags>[imsu]*))?)` +
		`(?P<states>(?:\s*\[[a-z]+\])*)\s*(?:#(?P<position>[1-9]\d{0,5}))?\s*(?P<end>>|$)`)
})

const targetHint = `write a role and a name, as in 'button "Save"', or 'text "Saved"', 'label "Email"', 'testid "total"', 'css ".row"' or @e3`

func parseTarget(written string) (target locator, err error) {
	syntax := partSyntax()
	for rest := written; ; {
		match := syntax.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("cannot read the target %s: %s", text.ShellWord(written), targetHint)
		}
		group := func(name string) string { return match[syntax.SubexpIndex(name)] }
		p, err := newPart(group)
		if err != nil {
			return nil, fmt.Errorf("cannot read the target %s: %w", text.ShellWord(written), err)
		}
		target = append(target, p)
		rest = rest[len(match[0]):]
		if group("end") == "" {
			return target, nil
		}
	}
}

func newPart(group func(string) string) (targetPart, error) {
	p := targetPart{
		Kind: group("kind"), Flags: group("flags"),
		States: strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(group("states"))),
	}
	p.Position, _ = strconv.Atoi(group("position"))
	if name := group("name"); name != "" {
		p.Name = new(strings.NewReplacer(`\\`, `\`, `\`+name[:1], name[:1]).Replace(name[1 : len(name)-1]))
	}
	if pattern := group("pattern"); pattern != "" {
		p.Pattern = &pattern
	}
	if i := slices.IndexFunc(p.States, func(state string) bool { return !slices.Contains(states, state) }); i >= 0 {
		return p, fmt.Errorf("there is no state [%s]; there are %s", p.States[i], strings.Join(states, ", "))
	}
	switch {
	case p.Kind == "":
		p.Kind = "ref"
		p.Ref, _ = strconv.Atoi(group("ref"))
	case p.Kind == "img":
		p.Kind = "image"
	case p.Kind == "css" && p.Name == nil:
		return p, errors.New(`css takes a quoted selector, as in 'css ".row"'`)
	case slices.Contains(lookupKinds, p.Kind) && p.Name == nil && p.Pattern == nil:
		return p, fmt.Errorf("%s takes a quoted text or a /pattern/", p.Kind)
	case !slices.Contains(lookupKinds, p.Kind) && !slices.Contains(roles, p.Kind) && !strings.Contains(p.Kind, "-"):
		return p, fmt.Errorf("%s is not a role; %s", p.Kind, targetHint)
	}
	return p, nil
}

func (l locator) hasRef() bool {
	return slices.ContainsFunc(l, func(p targetPart) bool { return p.Kind == "ref" })
}

// targetText writes a target so that parseTarget reads it back.
func (b *Browser) targetText(target locator) string {
	var parts []string
	for _, p := range target {
		words := []string{p.Kind}
		switch {
		case p.Kind == "ref":
			words = []string{refText(p.Ref)}
		case p.Name != nil:
			words = append(words, b.quote(*p.Name))
		case p.Pattern != nil:
			words = append(words, "/"+*p.Pattern+"/"+p.Flags)
		}
		for _, state := range p.States {
			words = append(words, "["+state+"]")
		}
		if p.Position > 0 {
			words = append(words, "#"+strconv.Itoa(p.Position))
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, " > ")
}

func refText(ref int) string { return "@e" + strconv.Itoa(ref) }
