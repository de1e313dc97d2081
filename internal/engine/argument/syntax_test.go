package argument

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPathsInArguments(t *testing.T) {
	for text, want := range map[string][]string{
		"x.npy":                                             {"d/x.npy"},
		"/a b/x.NPY, want=y.npy , partial":                  {"/a b/x.NPY", "d/y.npy"},
		"a,b.npy,want=c,d.npy,save=e,f/g.npy":               {"d/a,b.npy", "d/c,d.npy", "d/e,f/g.npy"},
		"lr=1,bs=2/x.npy,want=3":                            {"d/lr=1,bs=2/x.npy"},
		"f32:4,save=../y.npy,fill=iota,want=1":              {"d/../y.npy"},
		"lr=0.1,bs=4.npy,want=y,n=2.npy,save=lr=1,bs=2.npy": {"d/lr=0.1,bs=4.npy", "d/y,n=2.npy", "d/lr=1,bs=2.npy"},
		"run:1.npy":                                         {"d/run:1.npy"},
	} {
		arg, err := parseArg(text, "d")
		require.NoError(t, err)
		inputs, wanted, saved := (&List{Args: []Arg{arg}}).Files()
		require.Equal(t, want, slices.Concat(inputs, wanted, saved), text)
	}
}

func TestMistakenArgumentsAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"":                             "expected a number",
		"x.txt":                        "a .npy file",
		"1,2":                          "on its own",
		"7,want=7":                     "only a buffer",
		"hex:123":                      "two hexadecimal digits",
		"300u8":                        "does not fit",
		"float:4":                      "the types are",
		"f32:":                         "whole number",
		"f32:-1":                       "whole number",
		"f32:99999999999x99999999999":  "too large",
		"f32:4,wish=1":                 "wish",
		"f32:4,":                       "after a buffer",
		"f32:4,want":                   "want is",
		"f32:4,want=":                  "want is",
		"f32:4,want=1,want=2":          "twice",
		"f32:4,partial=false":          "no value",
		"f32:4,save=out,want=y.npy":    "must name a .npy",
		"f32:4,save=out,wish=y.npy":    "must name a .npy",
		"f32:4,save=out.npy,other.npy": "other.npy",
		"f32:4,fill=":                  "fill is",
		"f32:4,fill=ones":              "iota, random or normal",
		"i32:4,fill=0.5":               "does not fit",
		"x.npy,fill=0":                 "new buffer",
	} {
		_, err := parseArg(text, "")
		require.ErrorContains(t, err, cause, text)
	}
	for _, text := range []string{"g", "=1", "g=", "g=null", "g=f32:4"} {
		_, err := parseSetting(text, "")
		require.ErrorContains(t, err, "GLOBAL=VALUE", text)
	}
}
