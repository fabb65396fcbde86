package evidence

import (
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// Without a trace, only the code shows what a test may have typed. If the code takes values from somewhere that
// cannot be read here, any word may have been typed, so only the words that are shown to be harmless are kept.

var (
	importStatement = lazy.Regexp(
		`(?m)(?:^\s*(?:import|export|\})[^'"\n]*\bfrom|\b(?:require|import)\()\s*['"]([^'"\n]+)['"]`,
	)
	// valuelessImport matches the imports that bring no data with them.
	valuelessImport = lazy.Regexp(`^\s*import type |playwright|['"](?:node:)?(?:path|url|assert|dotenv)\b`)
	responseBody    = lazy.Regexp(`\.(?:json|text|body)\(\)`)
	variableUse     = lazy.Regexp(`process\.env(?:\??\.|\[['"\x60]?)(\w+)|\{([^{}]*)\}\s*=\s*process\.env`)
	settingName     = lazy.Regexp(`^CI$|(?:URL|HOST|PORT)$`)
)

const missingSource = "source that is not here"

// unknownInput names a source of values in a failed test's code that cannot be read here, or returns "".
func (s *sourceCache) unknownInput(f *failure, variables []variable) string {
	if s.read(stackFile(f)) == "" {
		return missingSource
	}
	for _, file := range s.withImports(stackFiles(f)) {
		source := s.read(file)
		for _, match := range importStatement().FindAllStringSubmatch(source, -1) {
			found := slices.ContainsFunc(s.candidates(file, match[1]), func(name string) bool { return s.read(name) != "" })
			if !found && !valuelessImport().MatchString(match[0]) {
				return match[1] + " in " + file
			}
		}
		if responseBody().MatchString(source) {
			return "a response in " + file
		}
		for _, match := range variableUse().FindAllStringSubmatch(source, -1) {
			for _, name := range asciiWord().FindAllString(match[1]+match[2], -1) {
				isSet := slices.ContainsFunc(variables, func(v variable) bool { return v.name == name })
				if !isSet && !settingName().MatchString(name) {
					return "the unset variable " + name
				}
			}
		}
	}
	return ""
}

// textFilter matches the part of a locator that looks for text, which may be text that the test typed.
var textFilter = lazy.Regexp(`(?:getByText\(|[hH]as(?:Not)?-?[tT]ext|text=).*`)

// guessTyped guesses the typed values when there is no trace. It takes the values that the code types, the code's
// unproven values that occur in the run's output, and the words in that output that may come from elsewhere.
func (f *failure) guessTyped(attempt *playwright.Attempt, snapshot string, policy Policy) {
	code := f.codeValues
	maps.Copy(f.typed, code.typed)
	var run strings.Builder
	for _, e := range attempt.Errors {
		run.WriteString(e.Message + "\n")
	}
	messages := run.String()
	rest := snapshot + "\n" + testOutput(attempt)
	locatorNames := textFilter().ReplaceAllString(f.chain, "")
	titles := strings.Join(f.test.Title, "\n")
	all := messages + rest + code.harmless + titles
	for value := range code.unproven {
		isPath := pathShape().MatchString(value) && strings.Contains(all, "/"+value)
		if code.names[value] || hasWord(locatorNames, value) || isPath {
			continue
		}
		if slices.ContainsFunc(escapedForms(value), func(s string) bool { return strings.Contains(all, s) }) {
			f.suspected.add(value, minPassword)
		}
	}
	prose := toolWording().ReplaceAllString(versionHeader().ReplaceAllString(messages, " ")+rest, " ")
	for _, word := range wordPattern().FindAllString(prose, -1) {
		word = strings.Trim(word, ".,:")
		if code.mayHaveMade(word) && !code.names[word] &&
			!strings.Contains(code.harmless, word) && !strings.Contains(locatorNames, word) {
			f.suspected.add(word, minPassword)
		}
	}
	f.masksUnknownWords = code.unknownInput != "" && code.typesVariable && !policy.Text
	if f.masksUnknownWords {
		controls := strings.Join(controlName().FindAllString(snapshot, -1), " ")
		roles := strings.Join(snapshotRole().FindAllString(snapshot, -1), " ")
		known := []string{toolWords, code.harmless, locatorNames, controls, roles}
		// A title may be built from data too, but only its source can show which part is.
		if code.unknownInput == missingSource {
			known = append(known, titles)
		}
		f.suspectUnknownWords(prose+"\n"+titles, strings.Join(known, " "))
	}
}

// mayHaveMade reports whether word looks like a password that the code came by. A word of letters alone, such as the
// name of an exception, does so only if it holds one of the code's values, or the code has an unknown input.
func (c *codeValues) mayHaveMade(word string) bool {
	if !looksLikePassword(word) {
		return false
	}
	if c.unknownInput != "" || !onlyLetters().MatchString(word) {
		return true
	}
	for _, values := range []secretSet{c.typed, c.unproven} {
		for value := range values {
			if strings.Contains(strings.ToLower(word), strings.ToLower(value)) {
				return true
			}
		}
	}
	return false
}

// suspectUnknownWords suspects each word of prose that is neither in the text known nor a name in the code.
func (f *failure) suspectUnknownWords(prose, known string) {
	isKnown := map[string]bool{}
	for _, word := range pageWord().FindAllString(strings.ToLower(known), -1) {
		isKnown[word] = true
	}
	unknown := func(part string) bool { return !isKnown[strings.ToLower(part)] && !f.codeValues.names[part] }
	for _, word := range unquotedWord().FindAllString(prose, -1) {
		if slices.ContainsFunc(pageWord().FindAllString(word, -1), unknown) {
			f.suspected.add(strings.Trim(word, `.,:\`), minPassword)
		}
	}
}

// toolWords are the words of Playwright's and Node's messages.
const toolWords = `action active attached attempting been browser call cannot checked clicking closed context count
	defined disabled done editable element elements empty enabled equality events exceeded expect expected expanded
	failed false fill finished found from function hidden hook intercepts into invalid length level load locator log
	match mode navigated navigating navigation needed null object page pattern performing pointer pressed promise
	properties read received required resolved retrying running scrolling selected stable strict string substring
	target test time timed timeout true undefined unexpected until value view violation visible waiting while with
	connect directory econnrefused econnreset enoent enotfound etimedout file getaddrinfo open such`

const controlLine = `^ *- '?(?:button|link|textbox|searchbox|checkbox|radio|combobox|tab|menuitem) "[^"]*"`

var (
	wordPattern  = lazy.Regexp(`[\p{Latin}\d!#$%&*+,.:=?@^_~-]+`)
	unquotedWord = lazy.Regexp(`[^\s"'<>()\[\]{}]+`)
	onlyLetters  = lazy.Regexp(`^\pL+$`)
	pathShape    = lazy.Regexp(`^[a-z_-]+(?:/[a-z_-]+)+/?$`)
	controlName  = lazy.Regexp(`(?m)` + controlLine)
	snapshotRole = lazy.Regexp(`(?m)^ *- '?/?\w+`)
	// toolWording matches Playwright's and Node's own wording, and the names of controls, which a repair needs.
	toolWording = lazy.Regexp(
		`(?m)\S*/[^\s/]+/\S*|[\w.]+\(|\w*Error\b|^[\w: ]*?\w+\.\w+: |expect\.\w+|net::\w+|\b\d+m?s\b|\[\w+=\w+\]|<\w[^<>]*>|\(reading '\w+'\)|` +
			controlLine + `|^ *- /url: .*`,
	)
	// versionHeader matches a header in a call log that holds version numbers, such as user-agent.
	versionHeader = lazy.Regexp(`(?m)^ +(?:- +)*[\w-]+: .*\d\.\d.*`)
)
