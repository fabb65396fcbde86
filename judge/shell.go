package judge

import (
	"regexp"
	"strings"
)

// substituted stands in a word for the output of another command.
const substituted = "\x00"

const maxNesting = 16

// command is one simple command, with its quoting removed.
type command struct {
	words []string
	// input is the text of its here-documents and here-strings.
	input         []string
	reads, writes []string
	// diverted means that its standard output goes to a file.
	diverted bool
	// joiner is the operator before it, such as "|" or "&&".
	joiner string
}

// scanner reads enough of a shell script to tell whose words are whose. It
// refuses nothing: what it does not understand becomes plain words.
type scanner struct {
	rest     string
	depth    int
	commands []*command
	heredocs []heredoc
}

type heredoc struct {
	owner *command
	end   string
}

var (
	redirection = regexp.MustCompile(`^(\d?)(<<<|<<-?|&>>?|>>|>&|<&|>\||<|>)[ \t]*`)
	operator    = regexp.MustCompile(`^(?:&&|\|\||\|&|[|&;\n()])`)
)

// parseScript lists a script's commands; one inside $(...) comes before the pipeline that holds it.
func parseScript(script string) []*command {
	s := &scanner{rest: script}
	s.list(0)
	return s.commands
}

// list reads commands up to the closing byte.
func (s *scanner) list(closer byte) {
	if s.depth++; s.depth > maxNesting {
		s.commands, s.rest = append(s.commands, &command{words: []string{"eval", s.rest}}), ""
	}
	defer func() { s.depth-- }()
	var pipeline []*command
	current, open := &command{}, 0
	finish := func(joiner string) {
		switch {
		case len(current.words)+len(current.writes)+len(current.reads) > 0:
			pipeline = append(pipeline, current)
		case joiner == "\n" || joiner == "(":
			return // The operator before it still waits for its command.
		case joiner == "|":
			joiner = ";" // After a subshell; its commands have been listed already.
		}
		if current = (&command{joiner: joiner}); joiner != "|" {
			s.commands, pipeline = append(s.commands, pipeline...), nil
		}
	}
	defer finish("")
	for s.rest = strings.TrimLeft(s.rest, " \t\r"); s.rest != ""; s.rest = strings.TrimLeft(s.rest, " \t\r") {
		switch op := operator.FindString(s.rest); {
		case closer != 0 && s.rest[0] == closer && (open == 0 || closer != ')'):
			s.rest = s.rest[1:]
			return
		case s.rest[0] == '#':
			s.rest = s.rest[strings.IndexByte(s.rest+"\n", '\n'):]
		case strings.HasPrefix(s.rest, "\\\n"):
			s.rest = s.rest[2:]
		case strings.HasPrefix(s.rest, "<("):
			s.rest = s.rest[2:]
			s.list(')')
		case redirection.MatchString(s.rest):
			s.redirect(current, closer)
		case op != "":
			s.rest = s.rest[len(op):]
			open = max(0, open+strings.Count(op, "(")-strings.Count(op, ")"))
			if op == "\n" {
				s.readHeredocs()
			}
			finish(strings.Replace(op, "|&", "|", 1))
		default:
			current.words = append(current.words, s.word(closer))
		}
	}
}

func (s *scanner) redirect(c *command, closer byte) {
	match := redirection.FindStringSubmatch(s.rest)
	s.rest = s.rest[len(match[0]):]
	descriptor, op, target := match[1], match[2], s.word(closer)
	switch {
	case op == "<<<":
		c.input = append(c.input, target)
	case strings.HasPrefix(op, "<<"):
		s.heredocs = append(s.heredocs, heredoc{c, target})
	case op == "<":
		c.reads = append(c.reads, target)
	case strings.HasSuffix(op, "&"), target == "", strings.HasPrefix(target, "/dev/") && target != "/dev/null", strings.HasPrefix(target, "/proc/"):
		// The output still reaches the transcript.
	default:
		c.writes = append(c.writes, target)
		c.diverted = c.diverted || descriptor == "" || descriptor == "1"
	}
}

func (s *scanner) readHeredocs() {
	for _, h := range s.heredocs {
		var body strings.Builder
		for s.rest != "" {
			var line string
			if line, s.rest, _ = strings.Cut(s.rest, "\n"); strings.TrimSpace(line) == h.end {
				break
			}
			body.WriteString(line + "\n")
		}
		h.owner.input = append(h.owner.input, body.String())
	}
	s.heredocs = nil
}

func (s *scanner) word(closer byte) string {
	var word strings.Builder
	quoted := false
	for s.rest != "" {
		c, size := s.rest[0], 1
		switch {
		case !quoted && (strings.IndexByte(" \t\r\n|&;()<>", c) >= 0 || c == '`' && closer == '`'):
			return word.String()
		case c == '"':
			quoted = !quoted
		case !quoted && strings.HasPrefix(s.rest, "$'"):
		case !quoted && c == '\'':
			var literal string
			literal, s.rest, _ = strings.Cut(s.rest[1:], "'")
			word.WriteString(literal)
			continue
		case c == '\\' && len(s.rest) > 1 && (!quoted || strings.IndexByte("\"\\$`", s.rest[1]) >= 0):
			word.WriteByte(s.rest[1])
			size = 2
		case c == '`':
			s.rest, size = s.rest[1:], 0
			s.list('`')
			word.WriteString(substituted)
		case strings.HasPrefix(s.rest, "$("):
			s.rest, size = s.rest[2:], 0
			s.list(')')
			word.WriteString(substituted)
		default:
			word.WriteByte(c)
		}
		s.rest = s.rest[size:]
	}
	return word.String()
}
