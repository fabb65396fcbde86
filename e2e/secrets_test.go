package e2e

import (
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
)

func TestUndeclaredCredentialsAreMasked(t *testing.T) {
	t.Parallel()
	const given, passedOn, inURL, inFlow = "plum-heron-2291", "fig-otter-8830", "pear-lynx-5512", "abcd1234abcd1234abcd1234"
	u, model := newJudgedTester(t)
	u.Setenv("GATEWAY_KEY=" + passedOn)
	u.Configure("sandbox: {pass_env: [GATEWAY_KEY]}")
	model.Agent(mt.Shell("cat cart.json; printenv SHOP_TOKEN GATEWAY_KEY DB"))
	file := u.Write(u.Home+"/flow.yaml", "goal: 'Buy with Bearer "+inFlow+"'\n"+cartFlow+
		"  - {id: sign, title: Sign, checks: [{run: 'true Bearer "+inFlow+
		"'}]}\n  - {id: last, title: Last, checks: [{run: 'false'}]}")

	shown := u.Run("project", "new", "--name", "shop", "--path", ".", "--flow-file", file,
		"--env", "SHOP_TOKEN="+given, "--env", "DB=postgres://ann:"+inURL+"@db/shop").
		Want(0, "--secret SHOP_TOKEN", "--secret DB").Stdout
	shown += u.Run("run", "start", "shop").Want(1, "[masked:SHOP_TOKEN]", "[masked:GATEWAY_KEY]").String()
	for _, line := range []string{
		"run show last --json", "run report last", "project show shop --json", "project list --json",
	} {
		shown += u.Run(strings.Fields(line)...).Want(0).String()
	}
	for _, request := range model.Requests() {
		shown += string(request.Body)
	}
	for _, leak := range []string{given, passedOn, inURL, inFlow} {
		if strings.Contains(shown, leak) {
			t.Errorf("%q was shown or sent", leak)
		}
	}
	if resumed := u.Run("run", "resume", "last", "--json").Want(1).Result(); resumed.Steps[1].CarriedFrom == "" {
		t.Error("masking made a step look edited")
	}
}

func TestMistakesDoNotRepeatASecret(t *testing.T) {
	t.Parallel()
	const secret, key = "Zq8walrus4417", "sk-ant-abcdefghijklmnop0123"
	u := newTester(t)
	u.Setenv("SHOP=" + secret)
	withFlow(u, cartFlow)
	file := u.Write(u.Home+"/flow.yaml", cartFlow)
	shown := u.Run("test", file, "--secret", secret).Want(2, "write SHOP without the $").Stderr +
		u.Run("test", file, "--env", secret).Want(2, "write SHOP without the $").Stderr +
		u.Run("test", file, "--secret", key).Want(2, "a credential was given").Stderr
	u.Configure("api_key " + key)
	shown += u.Run("project", "list").Want(2, "line 1").Stderr
	if strings.Contains(shown, secret) || strings.Contains(shown, key) || u.FilesHolding(secret) != nil {
		t.Errorf("a secret was shown or stored:\n%s", shown)
	}
}

func TestAValueInPlaceOfANameIsNeitherShownNorStored(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow)
	file := u.Write(u.Home+"/flow.yaml", cartFlow)
	// None is exported, so only its looks tell it from a name.
	for secret, given := range map[string][]string{
		"Zq8xV2mN4pLk7Rt9": {"Zq8xV2mN4pLk7Rt9"}, "Wb3Yc6Hd1Fg5Js0A": {"Wb3Yc6Hd1Fg5Js0A=="}, "hunter2": {"hunter2"},
		"sword-fi$h": {"sword-fi$h"}, "plumheron": {"Bearer", "plumheron"},
	} {
		for _, command := range [][]string{
			{"test", file, "--secret"}, {"test", file, "--env"},
			{"project", "new", "--name", "x", "--secret"}, {"project", "edit", "shop", "--env"},
		} {
			if out := u.Run(append(command, given...)...).Want(2, "proctor: "); strings.Contains(out.Stdout+out.Stderr, secret) {
				t.Errorf("it was shown: %s", out)
			}
		}
		if files := u.FilesHolding(secret); files != nil {
			t.Errorf("%s is stored in %v", secret, files)
		}
	}
	const secret = "Zq8xV2mN4pLk7Rt9"
	u.Write(u.Home+"/qa/a.flow.yaml", cartFlow)
	u.Write(u.Home+"/qa/proctor.yaml", "secrets: ["+secret+"]")
	shown := u.Run("test", u.Home+"/qa").Want(2, "line 1").
		Stderr + u.Run("project", "edit", "shop", "--unset", secret).Want(2, "no variable").Stderr
	u.Setenv("SHOP_TOKEN=" + secret)
	shown += u.Run("run", "show", secret).Want(2, "[masked:SHOP_TOKEN]").Stderr
	if strings.Contains(shown, secret) {
		t.Errorf("it was shown: %s", shown)
	}
}

func TestDotenvFilesAndPartsOfSecretsReachNoModel(t *testing.T) {
	t.Parallel()
	const stripe, password, token, inURL = "Zq8xV2mN4pLk7Rt9", "plumheron", "figotter", "pear@lynx"
	u, model := newJudgedTester(t)
	u.Write(".env", "\ufeffMODE=test\r\nSTRIPE_KEY="+stripe+"\r\nDB_PASSWORD_PROD="+password+"\r\n")
	u.Setenv("AUTH=Bearer "+token, "DB=postgres://app:pear%40lynx@db/shop")
	model.Agent(
		mt.Shell(`cat cart.json .env; grep STRIPE .env | cut -d= -f2; echo "${AUTH#* }"; echo "${DB##*app:}" | sed s/%40/@/`),
	)
	shown := u.Run("test", u.Write(u.Home+"/flow.yaml", cartFlow), "--secret", "AUTH", "--secret", "DB").
		Want(0, "MODE=test").String()
	for _, request := range model.Requests() {
		shown += string(request.Body)
	}
	for _, leak := range []string{stripe, password, token, inURL} {
		if strings.Contains(shown, leak) || u.FilesHolding(leak) != nil {
			t.Errorf("%q was shown, sent or stored in %v", leak, u.FilesHolding(leak))
		}
	}
}

func TestStandInKeyDoesNotBlotOutAWord(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Setenv("PROCTOR_API_KEY=test")
	u.Run("test", u.Write(u.Home+"/flow.yaml", "steps: [{title: A, checks: [{run: echo go test}]}]")).Want(0, "| go test")
}
