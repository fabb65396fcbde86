package rules

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/proctor-qa/proctor/internal/text"
)

// file is one parsed version of a source file.
type file struct {
	path string
	// err says why the file could not be parsed; its body is then empty.
	err  error
	body *node
	// loads are the imports, re-exports and calls of require and import.
	loads []*node
	// exports holds the value of each exported name; whole is module.exports.
	exports map[string]*node
	whole   *node
}

var loaders = map[string]api.Loader{
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX,
	".js": api.LoaderJSX, ".mjs": api.LoaderJSX, ".cjs": api.LoaderJSX, ".jsx": api.LoaderJSX,
}

func isCode(name string) bool { return loaders[path.Ext(name)] != api.LoaderNone }
func isJSON(name string) bool { return path.Ext(name) == ".json" }

// These options keep unused imports, and leave classes close to their source.
const compilerOptions = `{"compilerOptions":{"verbatimModuleSyntax":true,"experimentalDecorators":true,"useDefineForClassFields":true}}`

func parseFile(name string, source []byte) *file {
	f := &file{path: name, body: build(kBlock, ""), exports: map[string]*node{}}
	if ast, err := parseSource(name, source); err != nil {
		f.err = err
	} else {
		f.body = convertBlock(ast.List...)
	}
	for i, s := range f.body.kids {
		f.body.kids[i] = asModuleSyntax(s)
	}
	f.body.seal(f)
	(&scope{}).enter(f.body)
	f.findLinks()
	return f
}

func parseSource(name string, source []byte) (*js.AST, error) {
	switch {
	case isUTF16(source):
		return nil, errUTF16
	case len(source) > MaxFileSize:
		return nil, fmt.Errorf("the file is larger than %s", text.Size(MaxFileSize))
	}
	code, loader := string(bytes.TrimPrefix(source, []byte(byteOrderMark))), loaders[path.Ext(name)]
	if isJSON(name) {
		code, loader = "module.exports = ("+code+"\n)", api.LoaderJS
	}
	result := api.Transform(code, api.TransformOptions{
		Loader: loader, Target: api.ES2022, Platform: api.PlatformNeutral, Charset: api.CharsetUTF8,
		TsconfigRaw: compilerOptions, LegalComments: api.LegalCommentsNone, IgnoreAnnotations: true,
	})
	if len(result.Errors) > 0 {
		first := result.Errors[0]
		if first.Location == nil {
			return nil, fmt.Errorf("%s", first.Text)
		}
		return nil, fmt.Errorf("line %d: %s", first.Location.Line, first.Text)
	}
	ast, err := js.Parse(parse.NewInputBytes(result.Code), js.Options{})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), " on line ")
		return nil, fmt.Errorf("syntax that cannot be checked: %s", reason)
	}
	return ast, nil
}

// asModuleSyntax rewrites a top-level CommonJS import or export as its ES form.
func asModuleSyntax(s *node) *node {
	var out *node
	switch {
	case s.is(kAssign, "=") && s.kids[0].is(kMember) && isExportsObject(s.kids[0].kids[0]):
		out = build(kExport, s.kids[0].text, s.kids[1])
	case isRequire(s):
		out = build(kImport, s.kids[1].text)
	case !s.is(kDecl):
		return s
	case isRequire(s.kids[1]) && s.kids[0].is(kIdent):
		out = build(kImport, s.kids[1].kids[1].text, importName(s.kids[0].text, "*"))
	case s.kids[1].is(kMember) && isRequire(s.kids[1].kids[0]) && s.kids[0].is(kIdent):
		out = build(kImport, s.kids[1].kids[0].kids[1].text, importName(s.kids[0].text, s.kids[1].text))
	case isRequire(s.kids[1]) && s.kids[0].is(kObjectPattern):
		out = build(kImport, s.kids[1].kids[1].text)
		for _, p := range s.kids[0].kids {
			if !p.is(kProp) || !p.kids[0].is(kIdent) {
				return s
			}
			out.kids = append(out.kids, importName(p.kids[0].text, p.text))
		}
	default:
		return s
	}
	out.source = s.source
	return out
}

func isRequire(n *node) bool {
	return n.is(kCall) && len(n.kids) == 2 && n.kids[0].is(kIdent, "require") && n.kids[1].is(kString)
}

func isModuleExports(n *node) bool { return n.is(kMember, "exports") && n.kids[0].is(kIdent, "module") }
func isExportsObject(n *node) bool { return n.is(kIdent, "exports") || isModuleExports(n) }

func (f *file) findLinks() {
	for n := range f.body.all() {
		switch {
		case n.is(kImport), n.is(kExportAll), isRequire(n),
			n.is(kCall) && n.kids[0].is(kKeyword, "import") && len(n.kids) > 1 && n.kids[1].is(kString):
			f.loads = append(f.loads, n)
		case n.is(kExport):
			f.exports[n.text] = n.kids[0]
		case n.is(kAssign, "=") && isModuleExports(n.kids[0]):
			f.whole = n.kids[1]
		}
	}
}

// specifier is the module that a load names.
func specifier(load *node) string {
	if load.is(kCall) {
		return load.kids[1].text
	}
	return load.text
}

// patternNames lists the identifiers that a pattern declares.
func patternNames(pattern *node) []*node {
	switch pattern.kind {
	case kIdent:
		return []*node{pattern}
	case kDefault:
		return patternNames(pattern.kids[0])
	case kComputed:
		return patternNames(pattern.kids[1])
	default:
		var names []*node
		for _, k := range pattern.kids {
			names = append(names, patternNames(k)...)
		}
		return names
	}
}

// scope links identifiers to their declarations.
type scope struct {
	outer *scope
	names map[string]*binding
}

func (s *scope) declare(pattern *node) {
	if s.names == nil {
		s.names = map[string]*binding{}
	}
	for _, name := range patternNames(pattern) {
		if earlier := s.names[name.text]; earlier != nil {
			earlier.written = true
			continue
		}
		name.bind = &binding{name: name}
		s.names[name.text] = name.bind
	}
}

// hoist declares what belongs to a whole function. Outside strict mode that
// includes functions declared in its blocks.
func (s *scope) hoist(n *node) {
	for _, k := range n.kids {
		if k.is(kDecl, "var", "function") {
			s.declare(k.kids[0])
		}
		if !k.is(kFunc) {
			s.hoist(k)
		}
	}
}

func (s *scope) declareLexical(statements []*node) {
	for _, k := range statements {
		if k.is(kDecl, "const", "let", "class") {
			s.declare(k.kids[0])
		} else if k.is(kImport) {
			s.declare(k)
		}
	}
}

func (s *scope) enter(n *node) {
	if slices.Contains([]kind{kBlock, kFunc, kNamed, kLoop, kTry}, n.kind) {
		s = &scope{outer: s}
	}
	switch n.kind {
	case kIdent:
		s.link(n)
	case kFunc:
		s.declare(n.kids[0])
		s.hoist(n.kids[1])
	case kBlock:
		if n.parent == nil {
			s.hoist(n)
		}
		s.declareLexical(n.kids)
	case kNamed:
		s.declare(n.kids[0])
	case kLoop:
		s.declareLexical(n.kids[0].kids)
	case kTry:
		s.outer.enter(n.kids[0])
		s.outer.enter(n.kids[3])
		s.declare(n.kids[1])
		s.enter(n.kids[1])
		s.enter(n.kids[2])
		return
	default:
	}
	for _, k := range n.kids {
		s.enter(k)
	}
}

func (s *scope) link(ident *node) {
	for ; s != nil && ident.bind == nil; s = s.outer {
		if b := s.names[ident.text]; b != nil {
			ident.bind = b
			b.uses = append(b.uses, ident)
			b.written = b.written || ident.isTarget()
		}
	}
}
