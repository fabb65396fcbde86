package weburl

import (
	"errors"
	"testing"
)

const base URL = "https://shop.test/a/b?q=1"

func TestResolve(t *testing.T) {
	for reference, want := range map[string]URL{
		"":                           base,
		"#part":                      base,
		"?":                          "https://shop.test/a/b?",
		"?x=it's a b":                "https://shop.test/a/b?x=it%27s%20a%20b",
		"c":                          "https://shop.test/a/c",
		".":                          "https://shop.test/a/",
		"../../../c/./d/..":          "https://shop.test/c/",
		"/x/%2e%2E/y":                "https://shop.test/y",
		"/x//y":                      "https://shop.test/x//y",
		" \n/pa\nge\t ":              "https://shop.test/page",
		`\x\y?a\b`:                   `https://shop.test/x/y?a\b`,
		"/menú 1":                    "https://shop.test/men%C3%BA%201",
		"/men%c3%ba%7e%2f":           "https://shop.test/men%C3%BA~%2F",
		"/100%-clay":                 "https://shop.test/100%-clay",
		"https:c":                    "https://shop.test/a/c",
		"http:other.test":            "http://other.test/",
		"///other.test?x":            "https://other.test/?x",
		"HTTPS://SHOP.test:443/Page": "https://shop.test/Page",
		"http://u:p@w@other.test:81": "http://other.test:81/",
		"//bücher.test/":             "https://xn--bcher-kva.test/",
		"//r3---my_host.test/":       "https://r3---my_host.test/",
		"//[0:0::1]:8080":            "https://[::1]:8080/",
		"./a:b":                      "https://shop.test/a/a:b",
	} {
		if got, _, err := base.Resolve(reference); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", reference, got, err, want)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	for reference, want := range map[string]error{
		"mailto:a@shop.test": ErrNotWeb, " JavaScript:void(0)": ErrNotWeb, "data:,x": ErrNotWeb,
		"http://": ErrMalformed, "//a b/": ErrMalformed, "//shop.test:99999": ErrMalformed, "//[::x]/": ErrMalformed,
	} {
		if _, _, err := base.Resolve(reference); !errors.Is(err, want) {
			t.Errorf("Resolve(%q) gave %v; want %v", reference, err, want)
		}
	}
}

func TestRequestGoesOutUnchanged(t *testing.T) {
	for _, resource := range []string{"/", "/a%2Fb|c", "/100%-clay", "/men%C3%BA?x=%20&y", "/a?", "//x"} {
		if got := URL("http://shop.test" + resource).ForRequest().RequestURI(); got != resource {
			t.Errorf("%q goes out as %q", resource, got)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, s string
		want       bool
	}{
		{"/admin/", "/admin/users", true},
		{"/admin/", "/x/admin/", false},
		{"/admin/**", "/admin/a/b", true},
		{"*?sort=", "/list?sort=up", true},
		{"/*.pdf$", "/a.pdf/b.pdf", true},
		{"/*.pdf$", "/a.pdf?x", false},
		{"/a$", "/ab", false},
		{"/menú", "/men%C3%BA", true},
	} {
		if got := Match(c.pattern, c.s); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.s, got)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"../x?y#z", "//bücher.test:80/%2e/", `\\[::1]\%%34%31`, "http://a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		u, _, err := base.Resolve(reference)
		if err != nil {
			return
		}
		if again, err := Parse(string(u)); again != u || u.At(u.Origin()) != u || u.Path()[0] != '/' {
			t.Errorf("%q resolves to %q, which parses as %q, %v", reference, u, again, err)
		}
	})
}
