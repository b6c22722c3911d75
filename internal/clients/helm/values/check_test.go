package values

import (
	"fmt"
	"strings"
	"testing"
)

func check(t *testing.T, docs []Document, sets ...Set) error {
	t.Helper()
	composed, _, err := Compose(docs, sets, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Check(docs, sets, composed)
}

func TestDocumentsThatWouldBeAlteredAreRefused(t *testing.T) {
	for text, mention := range map[string]string{
		"id: 123456789012345678":                       `"id" on line 1`,
		`{"a":{"ids":[1,-9007199254740993]}}`:          `"a.ids"`,
		"a: 1\n---\nid: 123_456_789_012_345_678":       "line 3",
		"id: 12345678901234567890123":                  "quotes",
		"image: {tag: a}\nb: 1\nimage: {name: b}":      `"image" on line 3`,
		"image:\n\u00a0\u00a0tag: a":                   "invisible",
		"\u200bimage: a":                               "invisible",
		`id: "123456789012345678"`:                     "",
		"id: !!str 123456789012345678":                 "",
		"id: 9007199254740992\nb: 1000000000000000000": "",
		"a: 1\na: 1":      "",
		"a: 1\n---\na: 2": "",
		"a: &a {x: 1}\nb: {<<: *a, <<: {z: 1}, x: 2}": "",
		"größe: a\n\" quoted \": b":                   "",
	} {
		err := check(t, docs(text))
		if (err == nil) != (mention == "") || !strings.Contains(fmt.Sprint(err), mention) {
			t.Errorf("%q: want a refusal about %q, got %v", text, mention, err)
		}
	}
	secret := []Document{{Field: "valuesFrom[0]", Data: []byte(password + ": 123456789012345678"), Secret: true}}
	if err := check(t, secret); err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "1234") {
		t.Errorf("want a refusal that shows nothing of the Secret, got %v", err)
	}
}

func TestALongIntegerThatASetReplacesIsAccepted(t *testing.T) {
	if err := check(t, docs("id: 9007199254740993"), Set{Name: "id", Value: "9007199254740993"}); err != nil {
		t.Error(err)
	}
}

func TestANumberThatTheAPIServerHasRoundedIsRefused(t *testing.T) {
	for number, refused := range map[string]bool{"12345678901234567000": true, "1.2345678901234568e+22": true, "1e+21": false, "0.1234567890123456": false} {
		if err := check(t, []Document{{Data: []byte(`{"id":` + number + "}"), Stored: true}}); (err != nil) != refused {
			t.Errorf("%s: want refused: %t, got %v", number, refused, err)
		}
	}
}

func TestSetsThatWouldBeAlteredAreRefused(t *testing.T) {
	referenced := func(value string) Set { return Set{Value: value, Referenced: true, Secret: true} }
	for _, s := range []Set{
		referenced(`pa\ss\word1`), referenced("{Xk29fjq}"), referenced("null"), referenced("NULL"), referenced(`a\\b`), referenced(`end\`),
		referenced("+4915112345678"), referenced("a\xffb"), referenced(`{"a":"b"}`),
		{Value: `C:\temp`}, {Value: `{"id": 123456789012345678}`, Type: TypeJSON},
	} {
		s.Field, s.Name = "set[0]", "v"
		err := check(t, nil, s)
		if err == nil || !strings.Contains(err.Error(), "set[0]") {
			t.Errorf("%+v: want a refusal, got %v", s, err)
		}
	}
	for _, s := range []Set{
		referenced("42"), referenced("-7"), referenced("007"), referenced("1.10"), referenced("True"), referenced(""), referenced("line\n"),
		referenced("a,b"), referenced(`a\,b`), referenced(`p\a,ss`), referenced("{SHA}pass="), referenced("123456789012345678"),
		{Value: `pa\ss`, Type: TypeLiteral, Referenced: true}, {Value: "{a,b}", Type: TypeAuto, Referenced: true},
		{Value: "null"}, {Value: "{a,b}"}, {Value: `a\,b\.c\\d`}, {Value: `{"id": "123456789012345678", "n": 1}`, Type: TypeJSON},
	} {
		s.Name = "v"
		if err := check(t, nil, s); err != nil {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestASyntaxErrorHasItsLineInTheWholeFile(t *testing.T) {
	_, _, err := Compose(docs("a: 1\r\n---\r\nb: 2\r\nc: d: e\r\n"), nil, Options{})
	if !strings.Contains(fmt.Sprint(err), "line 4") {
		t.Errorf("want line 4, got %v", err)
	}
}
