package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/big"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

var braces = lazy.Regexp(`\{[^{}]*\}`)

// Expand replaces each {N/TILE} in text with its value. A name alone may have any value, such as a
// type. With no sweep, text stays as it is, since a file's name may hold braces.
func (v Variant) Expand(text string) (expanded string, err error) {
	if len(v) == 0 {
		return text, nil
	}
	expanded = braces().ReplaceAllStringFunc(text, func(match string) string {
		source := strings.TrimSpace(match[1 : len(match)-1])
		if value, isName := v.value(source); isName {
			return value
		}
		number, failed := v.calculate(source)
		if failed != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", match, failed))
		}
		return number.String()
	})
	return expanded, err
}

var errSyntax = errors.New("expected whole numbers and swept names, with + - * / % and parentheses")

func (v Variant) calculate(source string) (*big.Int, error) {
	// Go's expressions are C's, as far as these go. Python's // would start a comment.
	tree, err := parser.ParseExpr(source)
	if err != nil || strings.Contains(source, "//") || strings.Contains(source, "/*") {
		return nil, errSyntax
	}
	return v.evaluate(tree)
}

func (v Variant) evaluate(node ast.Expr) (*big.Int, error) {
	switch node := node.(type) {
	case *ast.ParenExpr:
		return v.evaluate(node.X)
	case *ast.BasicLit:
		if number, ok := new(big.Int).SetString(node.Value, 0); ok {
			return number, nil
		}
	case *ast.Ident:
		value, swept := v.value(node.Name)
		if !swept {
			return nil, fmt.Errorf("%s is not swept; a sweep may have a single value", node.Name)
		}
		if number, ok := new(big.Int).SetString(value, 0); ok {
			return number, nil
		}
		return nil, fmt.Errorf("%s is %s, which is not a whole number", node.Name, value)
	case *ast.UnaryExpr:
		if node.Op == token.SUB {
			return v.combine(&ast.BasicLit{Value: "0"}, node.Op, node.X)
		}
	case *ast.BinaryExpr:
		return v.combine(node.X, node.Op, node.Y)
	}
	return nil, errSyntax
}

func (v Variant) combine(left ast.Expr, op token.Token, right ast.Expr) (*big.Int, error) {
	x, leftErr := v.evaluate(left)
	y, rightErr := v.evaluate(right)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	switch op {
	case token.ADD:
		return x.Add(x, y), nil
	case token.SUB:
		return x.Sub(x, y), nil
	case token.MUL:
		return x.Mul(x, y), nil
	case token.QUO, token.REM:
		if y.Sign() == 0 {
			return nil, errors.New("it divides by zero")
		} else if op == token.REM {
			return x.Rem(x, y), nil
		}
		return x.Quo(x, y), nil
	}
	return nil, errSyntax
}

// ExpandAll is Expand on a copy of each text.
func (v Variant) ExpandAll(texts []string) (expanded []string, err error) {
	expanded = make([]string, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		expanded[i], err = v.Expand(texts[i])
	}
	return expanded, err
}
