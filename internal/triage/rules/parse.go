package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// file is one parsed version of a source file.
type file struct {
	path string
	// err says why the file could not be parsed; its body is then empty.
	err  error
	body *node
	// imports are the modules that it names; assigned are the names of variables that it assigns to.
	imports  []string
	assigned set
	// compiled is the JavaScript that was parsed, and sourceMap leads from there to the file's lines.
	compiled, sourceMap []byte
	// hashes are those of its calls, assignments and functions.
	hashes map[uint64]bool
}

var codeExtensions = wordSet(`.ts .mts .cts .tsx .js .mjs .cjs .jsx`)

func isCode(name string) bool { return codeExtensions[path.Ext(name)] }
func isJSON(name string) bool { return path.Ext(name) == ".json" }

// These options keep unused imports, and turn a class's fields into assignments.
const compilerOptions = `{"compilerOptions":{"verbatimModuleSyntax":true,"experimentalDecorators":true,` +
	`"useDefineForClassFields":false}}`

func parseFile(name string, source []byte) *file {
	f := &file{path: name, body: build(kBlock, ""), assigned: set{}, hashes: map[uint64]bool{}}
	f.err = f.parse(source)
	f.link(f.body)
	return f
}

func (f *file) parse(source []byte) error {
	switch {
	case isUTF16(source):
		return errUTF16
	case len(source) > MaxFileSize:
		return errTooLarge
	}
	code := strings.TrimPrefix(string(source), byteOrderMark)
	if isJSON(f.path) {
		code = "module.exports = (" + code + "\n)"
	}
	// Every file is compiled as a TypeScript module, so that esbuild gives classes and exports in one form.
	loader := api.LoaderTSX
	if strings.HasSuffix(f.path, "ts") {
		loader = api.LoaderTS
	}
	result := api.Transform(code+"\n;export {}", api.TransformOptions{
		Loader: loader, Format: api.FormatESModule, Target: api.ES2022,
		Platform: api.PlatformNeutral, Charset: api.CharsetUTF8,
		TsconfigRaw: compilerOptions, LegalComments: api.LegalCommentsNone, IgnoreAnnotations: true,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
	})
	if len(result.Errors) > 0 {
		first := result.Errors[0]
		if first.Location == nil {
			return errors.New(first.Text)
		}
		return fmt.Errorf("line %d: %s", min(first.Location.Line, 1+strings.Count(code, "\n")), first.Text)
	}
	input := parse.NewInputBytes(result.Code)
	ast, err := js.Parse(input, js.Options{})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), " on line ")
		return fmt.Errorf("syntax that cannot be checked: %s", reason)
	}
	f.body, f.compiled, f.sourceMap = convertBlock(ast.List...), input.Bytes(), result.Map
	return nil
}

// link finishes a tree, and notes what it imports and assigns to.
func (f *file) link(n *node) {
	for _, k := range n.kids {
		k.parent = n
		f.link(k)
	}
	n.file = f
	n.setHash()
	if n.is(kCall) || n.is(kAssign) || n.is(kFunc) {
		f.hashes[n.hash] = true
	}
	switch {
	case n.is(kImport):
		f.imports = append(f.imports, n.text)
	case n.is(kCall) && loadsModule(n.kids[0]) && at(n.kids, 1).is(kString):
		f.imports = append(f.imports, n.kids[1].text)
	case (n.is(kAssign) || n.is(kUnary, "++", "--")) && n.kids[0].is(kIdent):
		f.assigned[n.kids[0].text] = true
	}
}

func loadsModule(callee *node) bool {
	return callee.is(kIdent, "require") || callee.is(kKeyword, "import")
}

// line is where a piece of source code starts, or 0.
func (n *node) line() int {
	// The parser keeps no positions, but its tokens are slices of the compiled text.
	compiled := n.file.compiled
	first := len(compiled)
	for _, k := range n.all() {
		offset := int(reflect.ValueOf(k.token).Pointer() - reflect.ValueOf(compiled).Pointer())
		// A shorthand property has the token of its variable's first use.
		if len(k.token) > 0 && offset >= 0 && (!k.is(kProp) || !k.kids[0].is(kIdent)) {
			first = min(first, offset)
		}
	}
	if first == len(compiled) {
		if n.parent == nil {
			return 0
		}
		return cmp.Or(at(n.parent.kids, slices.Index(n.parent.kids, n)+1), n.parent).line()
	}
	positions, err := sourcemap.Parse("", n.file.sourceMap)
	if err != nil {
		return 0
	}
	before := compiled[:first]
	column := len(utf16.Encode(bytes.Runes(before[bytes.LastIndexByte(before, '\n')+1:])))
	_, _, line, _, _ := positions.Source(1+bytes.Count(before, []byte("\n")), column)
	return line
}
