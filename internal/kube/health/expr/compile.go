package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
)

// Limits on one expression.
const (
	maxLength = 2048
	// maxCost is in CEL's units, of which a step takes about one.
	maxCost = 100_000
	// maxElements bounds each value that the expression reads or builds.
	maxElements  = 100_000
	maxNesting   = 64
	maxRegexSize = 200
)

const maxCached = 512

// unbounded are the functions that can use any amount of time or memory in one call. CEL
// counts a call's cost only once it has returned.
var unbounded = []string{"format", "indexOf", "join", "lastIndexOf", "replace"}

// typeNames are the identifiers that CEL declares itself.
var typeNames = []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"}

// The environment is made on first use, so that a render worker never pays for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Encoders(),
		cel.ParserRecursionLimit(maxNesting), cel.RegexProgramSizeLimit(maxRegexSize),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// compiled holds the outcome for each text, so that a fleet shares one program for each expression.
var compiled, _ = lru.New[string, func() (*program, error)](maxCached) // Only a size below 1 is an error.

// A program is one compiled expression.
type program struct {
	cel.Program
	text   string
	source *ast.SourceInfo
}

// compile returns the program for a text. Its error starts with the position of the mistake.
func compile(text string) (*program, error) {
	if len([]rune(text)) > maxLength {
		return nil, errors.Errorf("at 1:%d: shorten it to the limit of %d characters", maxLength+1, maxLength)
	}
	outcome, ok := compiled.Get(text)
	if !ok {
		outcome = sync.OnceValues(func() (*program, error) { return build(text) })
		compiled.Add(text, outcome)
	}
	return outcome()
}

func build(text string) (*program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	p := &program{text: text, source: tree.NativeRep().SourceInfo()}
	variables, err := p.variables(tree.NativeRep().Expr())
	if err != nil {
		return nil, err
	}
	if env, err = env.Extend(variables...); err != nil {
		return nil, err
	}
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if t := tree.OutputType(); t.Kind() != types.BoolKind && t.Kind() != types.DynKind {
		return nil, errors.Errorf("at 1:1: it gives a %s: make it true or false, as with ==", t)
	}
	p.Program, err = env.Program(tree, cel.CostLimit(maxCost), cel.MemoryLimit(maxElements))
	return p, errors.Wrap(err, "at 1:1")
}

// variables declares the top-level fields that an expression reads, and refuses what has no bound.
// A kind may have any such field, but none starts with a capital: that is text which lacks its quotes.
func (p *program) variables(root ast.Expr) (declared []cel.EnvOption, err error) {
	seen := slices.Clone(typeNames)
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		switch name := e.AsIdent(); {
		case err != nil:
		case e.Kind() == ast.MapKind || e.Kind() == ast.StructKind:
			// The time to check their types grows exponentially with nesting.
			err = errors.Errorf("%s: a health rule cannot build a map: compare its fields one by one", p.position(e.ID()))
		case e.Kind() == ast.CallKind && slices.Contains(unbounded, e.AsCall().FunctionName()):
			err = errors.Errorf("%s: a health rule cannot call %s: use contains, matches or split", p.position(e.ID()), e.AsCall().FunctionName())
		case name != "" && unicode.IsLower(rune(name[0])) && !slices.Contains(seen, name):
			seen, declared = append(seen, name), append(declared, cel.Variable(name, cel.DynType))
		}
	}))
	return declared, err
}

func (p *program) position(node int64) string {
	at := p.source.GetStartLocation(node)
	return position(at.Line(), at.Column())
}

// position counts lines and columns from 1. CEL counts columns from 0, and gives -1 for unknown.
func position(line, column int) string {
	return fmt.Sprintf("at %d:%d", max(line, 1), max(column, 0)+1)
}

func firstOf(issues *cel.Issues) error {
	e := issues.Errors()[0]
	return errors.Errorf("%s: %s", position(e.Location.Line(), e.Location.Column()), strings.TrimSuffix(e.Message, " (in container '')"))
}
