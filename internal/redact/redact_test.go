package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestRulesMask(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1", 18)
	keyLine := strings.Repeat("MIIEvQ", 10)
	pem := func(body string) string {
		return "-----BEGIN PRIVATE" + " KEY-----" + body + "-----END PRIVATE KEY-----"
	}
	for input, want := range map[string]string{
		"> Authorization: Bearer abc.def":                     "> Authorization: Bearer [masked:credential]",
		`curl -H "Authorization: Basic YTpi" -s x`:            `curl -H "Authorization: Basic [masked:credential]" -s x`,
		"X-Api-Key: k123":                                     "X-Api-Key: [masked:secret]",
		"Cookie: sid=abc; theme=dark":                         "Cookie: sid=[masked:cookie]; theme=[masked:cookie]",
		"< Set-Cookie: sid=abc; Path=/; HttpOnly":             "< Set-Cookie: sid=[masked:cookie]; Path=/; HttpOnly",
		"postgres://app:p@ss1@db:5432/shop":                   "postgres://app:[masked:password]@db:5432/shop",
		"password: hunter2":                                   "password: [masked:secret]",
		"DB_PASS=swordfish make":                              "DB_PASS=[masked:secret] make",
		"aws_secret_access_key = abc/def+1":                   "aws_secret_access_key = [masked:secret]",
		"/in?user=a&access_token=t0k&next=/":                  "/in?user=a&access_token=[masked:secret]&next=/",
		"password=p&ss":                                       "password=[masked:secret]",
		`{"password":"correct horse battery","n":1}`:          `{"password":"[masked:secret]","n":1}`,
		`{"apiKey": "a\"b", "otp": 123456}`:                   `{"apiKey": "[masked:secret]", "otp": "[masked:secret]"}`,
		`{"body":"{\"password\":\"hunter2\",\"a\":1}"}`:       `{"body":"{\"password\":\"[masked:secret]\",\"a\":1}"}`,
		`{"name":"Authorization","value":"Bearer abc"}`:       `{"name":"Authorization","value":"Bearer [masked:credential]"}`,
		`<input name="csrf_token" value="f00d">`:              `<input name="csrf_token" value="[masked:secret]">`,
		"curl -u admin:hunter2 x":                             "curl -u admin:[masked:password] x",
		"tool --password hunter2 go":                          "tool --password [masked:secret] go",
		"saw " + token + " here":                              "saw [masked:token] here",
		"sk-" + strings.Repeat("Ab3", 10):                     "[masked:token]",
		"eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2lnbmVk":  "[masked:token]",
		pem("\n" + keyLine + "\n" + keyLine + "\nAb==\n"):     pem("\n[masked:private-key]\n"),
		`{"k":"` + pem(`\n`+keyLine+`\nAb==\n`) + `"}`:        `{"k":"` + pem(`\n[masked:private-key]\n`) + `"}`,
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + keyLine:    "-----BEGIN RSA PRIVATE" + " KEY-----\n[masked:private-key]",
		`password: "$2b$10$abcdefghijklmnopqrstuv"`:           `password: "[masked:secret]"`,
		`await login({ user: 'ann', password: 'S3cret!x' });`: `await login({ user: 'ann', password: '[masked:secret]' });`,
	} {
		if got := New(nil).Mask(input); got != want {
			t.Errorf("Mask(%q)\n got %q\nwant %q", input, got, want)
		}
	}
}

func TestEvidenceIsLeftAlone(t *testing.T) {
	for _, input := range []string{
		`curl -H "Authorization: Bearer $TOKEN" -d "password=${PW}" -u "ann:$PW" https://u:$PW@h/`,
		`TOKEN=$(curl -s x | jq -r .token); token=$token; curl -d '{"password":"'"$PW"'"}'`,
		`curl -d "{\"password\":\"$PW\"}"`,
		`{"password":"required","token":null,"secret":false,"errors":{"password":["too short"]}}`,
		`{"password": "must be at least 8 characters", "token_type": "bearer", "max_tokens": 100, "api_key": ""}`,
		"Password:\nnext line", "Password: ", `<label>Password: <input type="password" name="password"></label>`,
		`grep "Password:" page.html | grep -c "x"`, `grep -c 'Password: ' a 'b'`,
		"--- PASS: TestToken (0.00s)", "PWD=/home/ann", "cat: /etc/passwd: Permission denied",
		"invalid token: signature mismatch", "token := read()", "if token == other {", "password = form.get(name)",
		"password: process.env.PASSWORD,", "password: string;", "token: userToken,", "TOKEN= make test",
		"Password: ********", "api_key: <your key>", "token: ${{ secrets.TOKEN }}", "use a Bearer token here",
		"http://localhost:8080/a@b", "ssh://git@example.test/repo", "task-0123456789abcdefghijklmn",
		"docker run -u 1000:1000 x", "WWW-Authenticate: Bearer realm=shop", "the --token flag is needed",
		"Set-Cookie: sid=; Max-Age=0", "token.go:12: x",
	} {
		if got := New(nil).Mask(input); got != input {
			t.Errorf("Mask(%q) = %q", input, got)
		}
	}
}

func randomText(r *rand.Rand, alphabet string, n int) string {
	runes, out := []rune(alphabet), make([]rune, n)
	for i := range out {
		out[i] = runes[r.IntN(len(runes))]
	}
	return string(out)
}

func TestKnownValuesInEveryForm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		value := "x" + randomText(r, `abcXYZ019 /+&<>"'\%@:é😀`, 8+r.IntN(30)) + "y"
		m := New(map[string]string{"PW": value})
		quoted, _ := json.Marshal(value)
		twice, _ := json.Marshal(string(quoted))
		for _, form := range []string{
			value, url.QueryEscape(value), url.PathEscape(value),
			url.QueryEscape(url.PathEscape(value)), html.EscapeString(value),
			string(quoted[1 : len(quoted)-1]), string(twice[3 : len(twice)-3]),
			hex.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value)),
		} {
			if got := m.Mask("a " + form + " z"); got != "a [masked:PW] z" {
				t.Fatalf("%q as %q gave %q", value, form, got)
			}
		}
		for offset := range 3 {
			encoded := base64.URLEncoding.EncodeToString([]byte("abc"[:offset] + value + "!"))
			wrap := r.IntN(len(encoded))
			if got := m.Mask(encoded[:wrap] + "\n" + encoded[wrap:]); !HasMask(got) || len(got) > len("[masked:PW]")+10 {
				t.Fatalf("%q at offset %d, wrapped at %d, gave %q", value, offset, wrap, got)
			}
		}
	}
}

func TestBackslashEscapes(t *testing.T) {
	m := New(map[string]string{"PW": "W'p\"ä&s😀!"})
	for language, form := range map[string]string{
		"Python bytes":      `W\'p"\xc3\xa4&s\xf0\x9f\x98\x80!`,
		"the same, in JSON": `W\\'p\"\\xc3\\xa4&s\\xf0\\x9f\\x98\\x80!`,
		"Python ascii":      `W\'p"\xe4&s\U0001f600!`,
		"bash and git":      `W\'p\"\303\244&s\360\237\230\200!`,
		"echo":              `W\047p\042\0303\0244\46s\0360\0237\0230\0200\041`,
		"nginx":             `W'p\x22\xC3\xA4&s\xF0\x9F\x98\x80!`,
		"Rust":              `W\'p\"\u{e4}&s\u{1f600}!`,
		"Perl":              `W'p\"\x{e4}&s\x{1f600}!`,
		"Lua and OCaml":     `W'p\"\195\164&s\240\159\152\128!`,
	} {
		if got := m.Mask("b'" + form + "'"); got != "b'[masked:PW]'" {
			t.Errorf("%s: %s", language, got)
		}
	}
}

func TestKnownValues(t *testing.T) {
	m := New(map[string]string{
		"KEY": "first-line-1\nsecond-line-2\n", "PIN": "42", "WORD": "masked", "NONE": "", "N": "98765",
	})
	for input, want := range map[string]string{
		"first-line-1\r\nsecond-line-2": "[masked:KEY]",
		"2: second-line-2":              "2: [masked:KEY]",
		"pin 42, not 1420":              "pin [masked:PIN], not 1420",
		"it is masked":                  "it is [masked:WORD]",
		"password: 98765":               "password: [masked:N]",
		"[masked:98765]":                "[[masked:WORD]:[masked:N]]",
		`{"n":198765}`:                  `{"n":"[masked:N]"}`,
	} {
		if got := m.Mask(input); got != want {
			t.Errorf("Mask(%q) = %q, want %q", input, got, want)
		}
	}
	if _, n := m.Count("98765 and token=abc"); n != 2 {
		t.Errorf("counted %d masks, want 2", n)
	}
}

func checkInvariants(t *testing.T, m *Masker, input string) {
	t.Helper()
	once := m.Mask(input)
	if twice := m.Mask(once); twice != once {
		t.Fatalf("%q gave %q, then %q", input, once, twice)
	}
	if strings.Contains(once, "hunter2") {
		t.Fatalf("%q leaked: %q", input, once)
	}
	document, _ := json.Marshal([]string{input, input})
	if masked := m.Mask(string(document)); !json.Valid([]byte(masked)) {
		t.Fatalf("%s became %s", document, masked)
	}
}

func TestIdempotentAndJSONSafe(t *testing.T) {
	m := New(map[string]string{"TOKEN": "hunter2", "Q": `a","b`})
	parts := []string{
		"password", "Cookie", "Authorization", "Bearer ", ": ", "=", `"`, `'`,
		`\`, "hunter2", "x1", " ", "\n", "; ", "://u:", "@", "a", `","b`, "-u ",
	}
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		var input strings.Builder
		for range r.IntN(12) {
			input.WriteString(parts[r.IntN(len(parts))])
		}
		checkInvariants(t, m, input.String())
	}
}

func FuzzMask(f *testing.F) {
	f.Add(`{"password":"a\"b"} hunter2 Cookie: a=b; c="d" x://u:p@h`)
	m := New(map[string]string{"TOKEN": "hunter2"})
	f.Fuzz(func(t *testing.T, input string) { checkInvariants(t, m, input) })
}

func BenchmarkMask(b *testing.B) {
	m := New(map[string]string{"A": "hunter2hunter2", "B": "p@ss/w0rd+x", "C": strings.Repeat("k9", 20)})
	line := `2026-01-02T10:00:00Z level=info path=/orders/41 {"id":41,"total":"25.00","url":"http://shop.test/a"}` + "\n"
	input := strings.Repeat(strings.Repeat(line, 100)+"token=abc123 hunter2hunter2\n", 100)
	b.SetBytes(int64(len(input)))
	for b.Loop() {
		m.Mask(input)
	}
}

func TestTextThatStopsInsideAValueOfSeveralLines(t *testing.T) {
	m := New(map[string]string{"CODES": "21\n47\n93"})
	for text, want := range map[string]string{
		"codes: 21\n47\n": "codes: [masked:CODES]\n", "total 121\n": "total 121\n", "21\n5\n": "21\n5\n",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func BenchmarkMaskShortTexts(b *testing.B) {
	m := New(map[string]string{
		"A": "hunter2hunter2", "B": "Bearer p@ss/w0rd+x", "C": "postgres://app:" + strings.Repeat("k9", 20) + "@db/shop",
	})
	for b.Loop() {
		m.Mask("GET http://127.0.0.1:8080/orders/41")
		m.Mask("HTTP/1.1 200 OK\nContent-Type: application/json\nContent-Length: 48\n\n" +
			`{"id":41,"total":"25.00","createdAt":"10:00:00"}`)
	}
}

func TestASecretIsMaskedWhereLatin1WasMixedUpWithUTF8(t *testing.T) {
	for secret, forms := range map[string][]string{
		"Grüße-aus-Berlin": {
			`Gr\u00c3\u00bc\u00c3\u009fe-aus-Berlin`, "GrÃ¼Ã\u009fe-aus-Berlin", "GrÃ¼Ãe-aus-Berlin", "GrÃ¼ÃŸe-aus-Berlin",
			"Gr%C3%83%C2%BC%C3%83%C2%9Fe-aus-Berlin", "Gr&#195;&#188;&#195;&#159;e-aus-Berlin",
			"Gr%FC%DFe-aus-Berlin", "Gr&uuml;&szlig;e-aus-Berlin", "Gr\uFFFD\uFFFDe-aus-Berlin", "Gr\uFFFDe-aus-Berlin",
		},
		"ключ": {`\u00d0\u00ba\u00d0\u00bb\u00d1\u008e\u00d1\u0087`, "ÐºÐ»ÑŽÑ‡"},
	} {
		masker := New(map[string]string{"PW": secret})
		for _, form := range forms {
			if got := masker.Mask("<" + form + "> ящик Ã"); got != "<[masked:PW]> ящик Ã" {
				t.Errorf("%q became %q", form, got)
			}
		}
	}
}

func TestALongSecretOfOtherLettersIsMasked(t *testing.T) {
	long := "<" + strings.Repeat("密码是", 11_000) + "z"
	masker := New(map[string]string{"PW": long})
	for _, form := range []string{long, url.QueryEscape(long), strings.Trim(strconv.QuoteToASCII(long), `"`)} {
		if got := masker.Mask(form); got != "[masked:PW]" {
			t.Errorf("%.20s… became %.80q", form, got)
		}
	}
}
