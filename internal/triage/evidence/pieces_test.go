package evidence

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPieceOfATypedValueIsWithheld(t *testing.T) {
	const phrase = "velvet otter parade"
	for _, c := range []struct{ value, shown, want string }{
		{phrase, "checkPass('user', 'velvet otter pa...')", "checkPass('user', '[withheld]...')"},
		{phrase, "got …tter parade", "got …[withheld]"},
		{phrase, "got ...et otter pa...", "got ...[withheld]..."},
		{phrase, "got velv...rade", "got [withheld]...[withheld]"},
		{phrase, "| velvet ot | 3 |", "| [withheld] | 3 |"},
		{phrase, "got velvet\n  otter para\n  de here", "got [withheld] here"},
		{phrase, "got velvet%20otter%20p", "]"},
		{"kirschgarten", "got kirschga here", "got [withheld] here"},
		{"Tr0ub4dor&3-horse", "got 'Tr0ub4dor&3-hor...'", "]...'"},
		{"Tr0ub4dor&3-horse", "got Tr0ub4dor&amp;3-ho", "]"},
		{"芝麻开门芝麻关门", "密码芝麻开…", "]…"},
		{"тихая выдра", "got тихая вы...", "]..."},

		{phrase, "The parade has an otter in velvet", "The parade has an otter in velvet"},
		{phrase, "A paradox of spotters", "A paradox of spotters"},
		{"not-my-password", "Your password was wrong", "Your password was wrong"},
	} {
		for _, code := range []string{"await box.fill(%q);", "await signIn('erin', %q);"} {
			for _, isTraced := range []bool{false, true} {
				dir := t.TempDir()
				write(t, dir+"/tests/a.spec.ts", fmt.Sprintf(code, c.value)+"\nawait page.getByLabel('Password').click();\n")
				if isTraced {
					writeZip(t, dir+"/test-results/one/trace.zip", map[string]string{"0-trace.trace": fmt.Sprintf(
						`{"type":"before","method":"fill","params":{"selector":"#c","value":%q}}
{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"frameUrl":"http://shop/","html":["P",{},%q]}}`,
						c.value, c.shown+" END")})
				}
				spec := untracedSpec(t, dir, "one", "Error: "+c.shown+" END\n"+lostLink, 2, "- text: "+c.shown+" END")
				p := collect(t, writeReport(t, dir, spec), dir, Policy{})
				p.BuildBatches(nil, ample)
				if all := rendered(p); strings.Count(all, c.want+" END") != strings.Count(all, " END") ||
					strings.Count(all, " END") < 2 {
					t.Errorf("traced: %v: %q should end in %q:\n%s", isTraced, c.shown, c.want, all)
				}
			}
		}
	}
}
