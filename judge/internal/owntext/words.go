package owntext

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// expansion is the environment in which one word or arithmetic expression is expanded.
type expansion struct {
	*Tracker
	// uncertain means that it has read a value that holds a placeholder.
	uncertain bool
}

// Get returns a variable. One that the agent did not set is external.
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
		v = scalar(e.newExternal())
		e.variables[name] = v
	}
	e.uncertain = e.uncertain || !isLiteral(v.Str+strings.Join(v.List, ""))
	return v
}

// Each lists nothing, since the real environment is not known.
func (e *expansion) Each(func(string, expand.Variable) bool) {}

// Set handles the assignments within an arithmetic expression.
func (e *expansion) Set(name string, v expand.Variable) error {
	if e.uncertain {
		v = scalar(e.newExternal())
	}
	e.updateVariable(name, v.String())
	return nil
}

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// tryExpand runs one of the expand package's functions. A value that it cannot expand is treated as external.
func (t *Tracker) tryExpand(run func(*expand.Config, *expansion) (string, error)) (value string) {
	defer func() {
		// The package panics on some rare forms, and the agent may write any.
		if recover() != nil {
			value = t.newExternal()
		}
	}()
	e := &expansion{Tracker: t}
	value, err := run(&expand.Config{Env: e, CmdSubst: e.substitute, ProcSubst: e.substituteProcess}, e)
	if err != nil || len(value) > maxText {
		return t.newExternal()
	}
	return value
}

func (t *Tracker) expandWord(word *syntax.Word) string {
	return t.tryExpand(func(config *expand.Config, _ *expansion) (string, error) { return expand.Literal(config, word) })
}

func (t *Tracker) expandFields(words []*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		unknown := t.tryExpand(func(config *expand.Config, _ *expansion) (string, error) {
			for field, err := range expand.FieldsSeq(config, word) {
				if err != nil || len(fields) >= maxPieces || len(field) > maxText {
					return t.newExternal(), err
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

func (t *Tracker) expandHeredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) {
		return r.Hdoc.Lit() // A quoted end word turns expansion off.
	}
	return t.tryExpand(func(config *expand.Config, _ *expansion) (string, error) {
		return expand.Document(config, r.Hdoc)
	})
}

func (t *Tracker) expandArithmetic(expression syntax.ArithmExpr) string {
	return t.tryExpand(func(config *expand.Config, e *expansion) (string, error) {
		n, err := expand.Arithm(config, expression)
		if e.uncertain {
			return t.newExternal(), nil
		}
		return strconv.Itoa(n), err
	})
}

// deferArithmetic replaces each $((expression)) and ${#length} with an empty command substitution. The expand
// package would compute a wrong number from placeholders; this way it calls substitute instead.
func (t *Tracker) deferArithmetic(root syntax.Node) {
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
			_, isArithmetic := part.(*syntax.ArithmExp)
			if parameter, ok := part.(*syntax.ParamExp); isArithmetic || ok && parameter.Length {
				standIn := &syntax.CmdSubst{}
				t.deferred[standIn] = part
				parts[i] = standIn
			}
		}
	}
}

func (e *expansion) substitute(w io.Writer, c *syntax.CmdSubst) error {
	var value string
	switch part := e.deferred[c].(type) {
	case *syntax.ArithmExp:
		value = e.expandArithmetic(part.X)
	case *syntax.ParamExp:
		value = e.tryExpand(func(config *expand.Config, inner *expansion) (string, error) {
			length, err := expand.Literal(config, &syntax.Word{Parts: []syntax.WordPart{part}})
			if inner.uncertain {
				return e.newExternal(), nil
			}
			return length, err
		})
	default:
		printed, _ := e.evalSubshell(c.Stmts, nil)
		value = e.substitutionValue(printed)
	}
	e.uncertain = e.uncertain || !isLiteral(value)
	_, err := io.WriteString(w, value)
	return err
}

// substitutionValue is the value of $(...). If that has branches, as in $(test -f x && echo yes || echo no), the
// value is one of their texts.
func (t *Tracker) substitutionValue(printed []piece) string {
	if !slices.ContainsFunc(printed, func(p piece) bool { return p.optional }) {
		return joinText(printed)
	}
	var texts []string
	for _, p := range printed {
		texts = append(texts, strings.TrimRight(p.text, "\n"))
	}
	return t.oneOf(texts...)
}

func (e *expansion) substituteProcess(p *syntax.ProcSubst) (string, error) {
	name := e.newExternal()
	printed, _ := e.evalSubshell(p.Stmts, nil)
	e.writeFile(name, printed, false)
	return name, nil
}

func (t *Tracker) assign(a *syntax.Assign, local bool) {
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	old := t.variables[name]
	switch {
	case a.Index != nil, a.Append && t.conditionDepth > 0:
		t.setVariable(name, t.newExternal())
	case a.Array != nil:
		var list []string
		if a.Append {
			list = slices.Clone(old.List)
		}
		for _, element := range a.Array.Elems {
			if element.Value != nil && len(list) < maxPieces {
				list = append(list, t.expandFields([]*syntax.Word{element.Value})...)
			}
		}
		t.variables[name] = expand.Variable{Set: true, Kind: expand.Indexed, List: list}
	case a.Append:
		t.setVariable(name, old.Str+t.expandWord(a.Value))
	case local:
		t.setVariable(name, t.expandWord(a.Value))
	default:
		t.updateVariable(name, t.expandWord(a.Value))
	}
}

func (t *Tracker) setVariable(name, value string) {
	if len(value) > maxText {
		value = t.newExternal()
	}
	t.variables[name] = scalar(value)
}

// updateVariable sets a variable, which under a condition may also keep its old value. A count or a list that
// grows under a condition measures the system, so it is external.
func (t *Tracker) updateVariable(name, value string) {
	old, wasSet := t.variables[name]
	_, notNumber := strconv.Atoi(value)
	switch {
	case t.conditionDepth == 0 || !wasSet || t.hasExternal(value):
	case notNumber == nil || old.Str == "":
		value = t.newExternal()
	default:
		value = t.oneOf(value, old.Str)
	}
	t.setVariable(name, value)
}
