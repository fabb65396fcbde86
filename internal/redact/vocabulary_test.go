package redact

import (
	"encoding/base64"
	"strings"
	"testing"
)

const key = "Zq8xV2mN4pLk7Rt9Wb3Yc6Hd"

func TestANameMeansTheSameInTextAndAsAVariable(t *testing.T) {
	for assignment, secret := range map[string]bool{
		"STRIPE_KEY=" + key: true, "STRIPE_KEY=swordfishes": true,
		"APP_KEY=base64:" + key + "=": true, "GITHUB_PAT=" + key: true,
		"DB_PASSWORD_PROD=swordfishes": true, "db_password_prod=swordfishes": true, "DB_PASSWORD_2=swordfishes": true,
		"DB_PASSWORD_REPLICA=swordfishes": true, "SECRET_FOR_BILLING=swordfishes": true, "API_KEY_EU=swordfishes": true,
		"STRIPE_KEY_LIVE=swordfishes": true, "MAILGUN_KEY_EU=" + key: true,
		"BASIC_AUTH=ann:swordfish": true, "HASH_SALT=/" + key: true,
		"stripeKey=" + key: true, "passwordOfAdmin=hunter22": true, "KEY=" + key: true, "VAULT_SECRET_ID=" + key: true,
		"SLACK_WEBHOOK_URL=https://hooks.test/T1/" + key: true,
		"DB_PASSWORD=p(ss)<w0>r'd":                       true, "KIMI_CUSTOM_HEADERS=X-Team:abcdef": true,

		"SORT_KEY=created_at": false, "idempotency_key=" + key: false,
		"key=" + key: false, "COMMIT=" + key: false, "license=Apache-2.0": false,
		"TOKEN_URL=https://auth.test/token": false,
		"PASSWORD_FILE=/run/secrets/db":     false, "SSH_KEY=~/.ssh/id_ed25519": false,
		"COOKIE_DOMAIN=shop.example.test": false, "token_id=" + key: false,
		"SSH_AUTH_SOCK=/tmp/ssh-" + key: false, "MONKEY=bananas123": false,
		"GIT_CONFIG_KEY_0=safe.directory": false, "passwordStrength=excellent": false,
		"WEBHOOK_URL=http://localhost:9000/hook": false,
		"MAX_TOKENS=100000000":                   false, "GIT_AUTHOR_DATE=2026-01-02T10:00:00Z": false,
	} {
		name, value, _ := strings.Cut(assignment, "=")
		if got := SecretVariable(name, value); got != secret {
			t.Errorf("as a variable, %s is a secret: %t", assignment, got)
		}
		for _, form := range []string{
			"NAME=VALUE", "export NAME=VALUE", `NAME="VALUE"`, `{"NAME": "VALUE"}`, `{"name":"NAME","value":"VALUE"}`,
		} {
			shown := value
			if secret {
				shown = "[masked:secret]"
			}
			text := strings.NewReplacer("NAME", name, "VALUE", value).Replace(form)
			if got, want := New(nil).Mask(text), strings.NewReplacer("NAME", name, "VALUE", shown).Replace(form); got != want {
				t.Errorf("%s became %s, want %s", text, got, want)
			}
		}
	}
}

func TestAFlagMeansWhatItsNameDoes(t *testing.T) {
	for flag, value := range map[string]string{
		"--db-password": "hunter2", "--access-token": "t0k3n", "--passphrase": "sword!fish", "--apiKey": "abc123",
		"--stripe-key": key, "--pat": key,
	} {
		if got := New(nil).Mask("tool " + flag + " " + value + " go"); got != "tool "+flag+" [masked:secret] go" {
			t.Error(got)
		}
	}
	for _, line := range []string{
		"psql --no-password db1", "login --password-stdin registry1.test", "tool --token-file run1/token", "sort --key 2,2",
		"browser url --session user2", "tool --token $TOKEN", "tool --token", "-- ---- --",
	} {
		if got := New(nil).Mask(line); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestACredentialInsideASecretIsMaskedAlone(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("ann:swordfish"))
	for value, parts := range map[string][]string{
		"Bearer swordfish":                                   {"swordfish"},
		"Authorization: token swordfish":                     {"swordfish"},
		"Bearer%20" + key:                                    {key},
		"SSWS " + key:                                        {key},
		"Basic " + basic:                                     {basic, "swordfish"},
		basic:                                                {"swordfish"},
		"ann:swordfish":                                      {"swordfish"},
		"postgres://app:swordfish@db/shop":                   {"swordfish"},
		"redis://:tuna5@cache:6379":                          {"tuna5"},
		"amqp://app:p%40ss%2Fw0rd@mq":                        {"p%40ss%2Fw0rd", "p@ss/w0rd"},
		"mysql://app:sw/ord#fi@sh@db/shop":                   {"sw/ord#fi@sh"},
		"app:swordfish@tcp(db:3306)/shop":                    {"swordfish"},
		"jdbc:oracle:thin:app/swordfish@db:1521":             {"swordfish"},
		"jdbc:postgresql://db/shop?password=swordfish&ssl=1": {"swordfish"},
		"host=db user=app password='sword fish'":             {"sword fish"},
		"Server=db;User Id=app;Pwd=sw(ord)fish;":             {"sw(ord)fish"},
		"theme=dark; sid=swordfishes; _shop=" + key:          {"swordfishes", key},
		"https://hooks.test/services/" + key:                 {key},
		`{"user":"app","password":"swordfish"}`:              {"swordfish"},
	} {
		learned := &Learned{}
		learned.Add("AUTH", value)
		for _, m := range []*Masker{New(map[string]string{"AUTH": value}), New(nil).With(learned)} {
			for _, part := range parts {
				if got := m.Mask("saw " + part + " here"); got != "saw [masked:credential] here" {
					t.Errorf("of %q, %q gave %q", value, part, got)
				}
			}
			if got := m.Mask("saw " + value + " here"); got != "saw [masked:AUTH] here" {
				t.Errorf("%q gave %q", value, got)
			}
			const ordinary = "Bearer of the app, in dark postgres at db:3306, for ann's shop and its services"
			if got := m.Mask(ordinary); got != ordinary {
				t.Errorf("%q garbled other text: %s", value, got)
			}
		}
	}
}

func TestStockPasswordsAndPortsDoNotBlotOutWords(t *testing.T) {
	m := New(map[string]string{
		"A": "postgres://app:postgres@db/x", "B": "mysql://shop:shop@db/x", "C": "db.internal:5432", "D": "redis://:tuna@h",
	})
	m.AddSuspected("DB_PASSWORD", "development")
	const text = "postgres has the shop on 5432, fortunately in development"
	if got := m.Mask(text); got != text {
		t.Error(got)
	}
}

func TestSuspectedVariables(t *testing.T) {
	m := New(nil)
	m.AddSuspected("STRIPE_KEY", key)
	m.AddSuspected("DATABASE_URL", "postgres://app:sword%21fish@db/shop")
	m.AddSuspected("BUILD", "release2026a")
	if got := m.Mask(key + " sword!fish release2026a"); got != "[masked:credential] [masked:credential] release2026a" {
		t.Error(got)
	}
}

func TestAValueUnderASureNameIsMaskedAlone(t *testing.T) {
	for assignment, want := range map[string]bool{
		"SMTP_PASS=correct-horse-battery": true, "DB_PASSWORD=swordfish": true, "API_TOKEN=this is my dog": true,
		"DB_PASSWORD=80417395": true, "DB_PASSWORD=пароль": true, "DB_PASSWORD=admin-804173": true,

		"DB_PASSWORD=tuna": false, "DB_PASSWORD=postgres": false, "DB_PASSWORD=Password123": false,
		"DB_PASSWORD=12345678": false, "JWT_SECRET=change-me": false, "API_TOKEN=your_api_key_here": false,
		"API_TOKEN=${OTHER_TOKEN}": false, "GOOGLE_CREDENTIALS=config/google.json": false,
		"STORAGE_KEY=shopping-cart": false,
	} {
		name, value, _ := strings.Cut(assignment, "=")
		m := New(nil)
		m.AddSuspected(name, value)
		if got := m.Mask("got " + value); (got == "got [masked:credential]") != want {
			t.Errorf("%s gave %q", assignment, got)
		}
	}
}

func TestShellExpansionsKeepTheirSyntax(t *testing.T) {
	for _, code := range []string{
		`: "${API_TOKEN:?export it first}"`, `${TOKEN:?}`,
		`${DB_PASSWORD:?needs password=something1}`, `${TOKEN?gone}`, `${STRIPE_KEY:?stripe2key}`,
		`${TOKEN:-}`, `${TOKEN:-default}`, `${TOKEN:=dev}`, `${TOKEN=dev}`,
		`${TOKEN:+present}`, `${TOKEN:+-H "X: $TOKEN"}`, `${TOKEN:-$OTHER1}`,
		`${TOKEN:0:8}`, `${TOKEN: -4}`, `${TOKEN:-${FALLBACK_TOKEN:?none}}`,
		`${TOKEN:-$(cat file1)}`, `${TOKEN:?`, `${TOKEN:`,
		`PASSWORD=${PASSWORD:?say which}`, `password: ${DB_PASSWORD:?err}`, `-H "Authorization: Bearer ${TOKEN:?unset}"`,
		`https://${DB_USER:-app}:${DB_PASSWORD:?}@db/x`, `https://${DB_USER:-app}:${DB_PASSWORD}@db/x`,
		`https://$TOKEN:$X@h`, `echo "$API_KEY:suffix"`,
		`sh: 1: API_TOKEN: export it first`, `bash: line 1: STRIPE_KEY: parameter null or not set`,
	} {
		if got := New(nil).Mask(code); got != code {
			t.Errorf("%s became %s", code, got)
		}
	}
	for code, want := range map[string]string{
		`${DB_PASSWORD:-hunter2} x`:  `${DB_PASSWORD:-[masked:secret]} x`,
		`${TOKEN:="` + key + `"}`:    `${TOKEN:="[masked:secret]"}`,
		`${TOKEN:?no} password=abc1`: `${TOKEN:?no} password=[masked:secret]`,
		`password=abc${SUFFIX:?no}`:  `password=[masked:secret]${SUFFIX:?no}`,
	} {
		if got := New(nil).Mask(code); got != want {
			t.Errorf("%s became %s, want %s", code, got, want)
		}
	}
}

func TestANameIsToldFromASecretInItsPlace(t *testing.T) {
	for want, names := range map[bool]string{
		true: "TOKEN SHOP DB_PASSWORD_2 S3_BUCKET AUTH0TOKEN api_key dbPassword database_url token",
		false: key +
			" hunter2 swordfish supersecret correct_horse_battery tok_4f9a X7K9P2QM 123456 p@ss sword-fish abc= Bearer GHP_A1B2C3D4E5F6G7",
	} {
		for name := range strings.FieldsSeq(names) {
			if LooksLikeName(name) != want || want && LooksLikeValue(name) {
				t.Errorf("%s: LooksLikeName is %t, LooksLikeValue is %t", name, LooksLikeName(name), LooksLikeValue(name))
			}
		}
	}
}
