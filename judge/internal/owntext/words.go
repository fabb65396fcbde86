package owntext

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// expansion is the environment in which one word or sum is expanded.
type expansion struct {
	*Tracker
	// uncertain means that it has read a value that holds a placeholder.
	uncertain bool
}

// Get gives a variable. One that the agent did not set comes from outside.
func (e *expansion) Get(name string) expand.Variable {
	v, known := e.variables[name]
	position, err := strconv.Atoi(name)
	switch {
	case name == "IFS":
		return expand.Variable{}
	case name == "@" || name == "*":
		v = expand.Variable{Set: true, Kind: expand.Indexed, List: e.parameters}
	case name == "PWD":
		v = scalar(e.dir)
	case err == nil && position > len(e.parameters):
		return expand.Variable{}
	case err == nil && position > 0:
		v = scalar(e.parameters[position-1])
	case !known:
		v = scalar(e.outside())
		e.variables[name] = v
	}
	e.uncertain = e.uncertain || !isLiteral(v.Str+strings.Join(v.List, ""))
	return v
}

// Each lists nothing, since the real environment is not known.
func (e *expansion) Each(func(string, expand.Variable) bool) {}

// Set takes the assignments within a sum.
func (e *expansion) Set(name string, v expand.Variable) error {
	if e.uncertain {
		v = scalar(e.outside())
	}
	e.update(name, v.String())
	return nil
}

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// expanded runs one of the expand package's functions. What that cannot expand comes from outside.
func (t *Tracker) expanded(run func(*expand.Config, *expansion) (string, error)) (value string) {
	defer func() {
		// The package panics on some rare forms, and the agent may write any.
		if recover() != nil {
			value = t.outside()
		}
	}()
	e := &expansion{Tracker: t}
	value, err := run(&expand.Config{Env: e, CmdSubst: e.substitute, ProcSubst: e.processFile}, e)
	if err != nil || len(value) > maxText {
		return t.outside()
	}
	return value
}

func (t *Tracker) word(word *syntax.Word) string {
	return t.expanded(func(config *expand.Config, _ *expansion) (string, error) { return expand.Literal(config, word) })
}

func (t *Tracker) fields(words []*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		unknown := t.expanded(func(config *expand.Config, _ *expansion) (string, error) {
			for field, err := range expand.FieldsSeq(config, word) {
				if err != nil || len(fields) >= maxPieces || len(field) > maxText {
					return t.outside(), err
				}
				fields = append(fields, field)
			}
			return "", nil
		})
		if unknown != "" {
			fields = append(fields, unknown)
		}
	}
	return fields
}

func (t *Tracker) document(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) {
		return r.Hdoc.Lit() // A quoted end word turns expansion off.
	}
	return t.expanded(func(config *expand.Config, _ *expansion) (string, error) { return expand.Document(config, r.Hdoc) })
}

func (t *Tracker) arithmetic(expression syntax.ArithmExpr) string {
	return t.expanded(func(config *expand.Config, e *expansion) (string, error) {
		n, err := expand.Arithm(config, expression)
		if e.uncertain {
			return t.outside(), nil
		}
		return strconv.Itoa(n), err
	})
}

// deferComputing puts a command substitution in the place of each $((sum)) and ${#length}.
// The expand package would compute them from placeholders; this way it asks substitute.
func (t *Tracker) deferComputing(root syntax.Node) {
	var lists [][]syntax.WordPart
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Word:
			lists = append(lists, n.Parts)
		case *syntax.DblQuoted:
			lists = append(lists, n.Parts)
		}
		return true
	})
	for _, parts := range lists {
		for i, part := range parts {
			_, isSum := part.(*syntax.ArithmExp)
			if parameter, ok := part.(*syntax.ParamExp); isSum || ok && parameter.Length {
				standIn := &syntax.CmdSubst{}
				t.computed[standIn], parts[i] = part, standIn
			}
		}
	}
}

func (e *expansion) substitute(w io.Writer, c *syntax.CmdSubst) error {
	var value string
	switch part := e.computed[c].(type) {
	case *syntax.ArithmExp:
		value = e.arithmetic(part.X)
	case *syntax.ParamExp:
		value = e.expanded(func(config *expand.Config, inner *expansion) (string, error) {
			length, err := expand.Literal(config, &syntax.Word{Parts: []syntax.WordPart{part}})
			if inner.uncertain {
				return e.outside(), nil
			}
			return length, err
		})
	default:
		printed, _ := e.subshell(c.Stmts, nil)
		value = e.captured(printed)
	}
	e.uncertain = e.uncertain || !isLiteral(value)
	_, err := io.WriteString(w, value)
	return err
}

// captured is the value of $(...). With branches in it, as in $(test -f x && echo yes || echo no), it is one of their texts.
func (t *Tracker) captured(printed []piece) string {
	if !slices.ContainsFunc(printed, func(p piece) bool { return p.optional }) {
		return joined(printed)
	}
	var texts []string
	for _, p := range printed {
		texts = append(texts, strings.TrimRight(p.text, "\n"))
	}
	return t.oneOf(texts...)
}

func (e *expansion) processFile(p *syntax.ProcSubst) (string, error) {
	name := e.outside()
	printed, _ := e.subshell(p.Stmts, nil)
	e.write(name, printed, false)
	return name, nil
}

func (t *Tracker) assign(a *syntax.Assign, local bool) {
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	old := t.variables[name]
	switch {
	case a.Index != nil, a.Append && t.conditions > 0:
		t.define(name, t.outside())
	case a.Array != nil:
		var list []string
		if a.Append {
			list = slices.Clone(old.List)
		}
		for _, element := range a.Array.Elems {
			if element.Value != nil && len(list) < maxPieces {
				list = append(list, t.fields([]*syntax.Word{element.Value})...)
			}
		}
		t.variables[name] = expand.Variable{Set: true, Kind: expand.Indexed, List: list}
	case a.Append:
		t.define(name, old.Str+t.word(a.Value))
	case local:
		t.define(name, t.word(a.Value))
	default:
		t.update(name, t.word(a.Value))
	}
}

func (t *Tracker) define(name, value string) {
	if len(value) > maxText {
		value = t.outside()
	}
	t.variables[name] = scalar(value)
}

// update sets a variable, which under a condition may also keep its old value.
// A count or a list that grows under a condition is a measurement, and so not the agent's text.
func (t *Tracker) update(name, value string) {
	old, wasSet := t.variables[name]
	_, notNumber := strconv.Atoi(value)
	switch {
	case t.conditions == 0 || !wasSet || t.hasOutside(value):
	case notNumber == nil || old.Str == "":
		value = t.outside()
	default:
		value = t.oneOf(value, old.Str)
	}
	t.define(name, value)
}
