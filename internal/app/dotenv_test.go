package app

import (
	"slices"
	"testing"
)

func TestAPasswordThatIsAlsoANameIsNotMaskedAlone(t *testing.T) {
	t.Parallel()
	kept := []namedValue{
		{"SMTP_PASS", "correct-horse-battery"}, {"PASSWORD_SUPERUSER", "swordfish"},
		{"MAIL_USER", "Zq8xV2mN4pLk7Rt9"}, {"MAIL_PASS", "Zq8xV2mN4pLk7Rt9"},
	}
	all := append([]namedValue{{"DB_USER", "bookshop"}, {"DB_PASSWORD", "bookshop"}}, kept...)
	if got := withoutNames(all); !slices.Equal(got, kept) {
		t.Errorf("kept %v", got)
	}
}
