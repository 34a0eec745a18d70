#include "compiler/front/parse.hpp"

#include <DspLexer.h>
#include <DspParser.h>
#include <fmt/format.h>

#include <utility>

#include "compiler/front/limits.hpp"
#include "compiler/front/syntax_errors.hpp"
#include "compiler/front/text.hpp"

namespace autogpu::front {
namespace {

using antlr4::Token;
using Grammar = grammar::DspParser;
using Kind = Expression::Kind;
using Source = std::shared_ptr<const SourceFile>;

Span span_of(const Token* token, const Source& source) {
  return {source, static_cast<int>(token->getLine()),
          static_cast<int>(token->getCharPositionInLine()) + 1,
          static_cast<int>(token->getStopIndex() + 1 - token->getStartIndex())};
}

std::string text_of(const Token* token) {
  return token->getType() == Token::EOF ? "" : token->getText();
}

// The tokens, checked, without the line ends inside brackets.
std::vector<std::unique_ptr<Token>> read_tokens(antlr4::CharStream& text, const Source& source) {
  grammar::DspLexer lexer(&text);
  std::vector<std::unique_ptr<Token>> tokens;
  Brackets brackets;
  for (auto token = lexer.nextToken(); token->getType() != Token::EOF; token = lexer.nextToken()) {
    const Name word{token->getText(), span_of(token.get(), source)};
    if (token->getType() == Grammar::FOREIGN) reject_foreign(word);
    if (token->getType() != Grammar::STRING && word.text.size() > limit::word_length) {
      fail(word.span,
           fmt::format("a name or a number has at most {} characters", limit::word_length),
           "shorten it");
    }
    brackets.pass(word);
    if (word.text != "\n" || !brackets.join_lines()) tokens.push_back(std::move(token));
  }
  brackets.finish();
  tokens.push_back(lexer.nextToken());
  return tokens;
}

// Throws at the first syntax error, instead of recovering.
class StopAtError final : public antlr4::DefaultErrorStrategy {
 public:
  StopAtError(Source source, Dialect dialect) : source_(std::move(source)), dialect_(dialect) {}

  void sync(antlr4::Parser* /*parser*/) override {}

  Token* recoverInline(antlr4::Parser* parser) override {
    reject(*parser, *parser->getCurrentToken());
  }

  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override {
    reject(*parser, *error.getOffendingToken());
  }

 private:
  [[noreturn]] void reject(antlr4::Parser& parser, const Token& found) const {
    antlr4::TokenStream& tokens = *parser.getTokenStream();
    const std::size_t at = found.getTokenIndex();
    Obstacle obstacle{.previous = at == 0 ? "\n" : text_of(tokens.get(at - 1)),
                      .found = {text_of(&found), span_of(&found, source_)},
                      .next = at + 1 < tokens.size() ? text_of(tokens.get(at + 1)) : "",
                      .dialect = dialect_};
    // The parser looks past its current token only at a comma, or at a name that opens an argument.
    if (&found == parser.getCurrentToken()) {
      obstacle.expected = expected_tokens(parser);
    } else if (obstacle.previous != ",") {
      obstacle.expected = {",", ")"};
    } else {
      const bool in_parameters = parser.getContext()->getRuleIndex() == Grammar::RuleDefinition;
      obstacle.expected = {in_parameters ? "NAME" : "NUMBER"};
    }
    reject_syntax(obstacle);
  }

  static std::set<std::string> expected_tokens(antlr4::Parser& parser) {
    const antlr4::dfa::Vocabulary& vocabulary = parser.getVocabulary();
    std::set<std::string> expected;
    for (const auto type : parser.getExpectedTokens().toList()) {
      const std::string_view kind = vocabulary.getSymbolicName(type);
      const std::string_view quoted = vocabulary.getLiteralName(type);
      expected.emplace(kind.empty() ? quoted.substr(1, quoted.size() - 2) : kind);
    }
    return expected;
  }

  Source source_;
  Dialect dialect_;
};

// The generated parser, which refuses to recurse further than the stack allows.
class BoundedParser final : public Grammar {
 public:
  BoundedParser(antlr4::TokenStream* tokens, const Source& source, Dialect dialect)
      : Grammar(tokens), source_(source) {
    getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
    setErrorHandler(std::make_shared<StopAtError>(source, dialect));
  }

  using Grammar::enterRecursionRule;
  void enterRecursionRule(antlr4::ParserRuleContext* context, std::size_t state, std::size_t rule,
                          int precedence) override {
    if (_precedenceStack.size() > limit::nesting) {
      fail(span_of(getCurrentToken(), source_),
           fmt::format("the expression nests more than {} deep", limit::nesting),
           "name the inner parts with 'let'");
    }
    Grammar::enterRecursionRule(context, state, rule, precedence);
  }

 private:
  Source source_;
};

// Owns a parse tree, and copies from it what the interpreter needs.
class Reader {
 public:
  Reader(const Source& source, Dialect dialect)
      : source_(source),
        text_(source->text),
        list_(read_tokens(text_, source)),
        tokens_(&list_),
        parser_(&tokens_, source, dialect) {
    tokens_.fill();
  }

  FileSyntax program_file() {
    FileSyntax file;
    for (auto* each : parser_.programFile()->statement()) {
      file.statements.push_back(statement(each->children[0]));
    }
    return file;
  }

  FileSyntax rule_file() {
    FileSyntax file;
    for (auto* child : parser_.ruleFile()->children) {
      if (auto* each = as<Grammar::RewriteRuleContext>(child)) {
        file.rules.push_back(rule(*each));
      } else if (as<antlr4::ParserRuleContext>(child) != nullptr) {
        file.statements.push_back(statement(child));
      }
    }
    return file;
  }

  Expression param_value() { return expression(parser_.paramValue()->expression()); }

 private:
  template <typename Context>
  static Context* as(antlr4::tree::ParseTree* tree) {
    return dynamic_cast<Context*>(tree);
  }

  [[nodiscard]] Name word(const Token* token) const {
    return {token->getText(), span_of(token, source_)};
  }

  [[nodiscard]] Name unquoted(antlr4::tree::TerminalNode* string) const {
    const Name quoted = word(string->getSymbol());
    return {quoted.text.substr(1, quoted.text.size() - 2), quoted.span};
  }

  // From the first token to the last, or the first alone if they are on different lines.
  [[nodiscard]] Span extent(const antlr4::ParserRuleContext& context) const {
    Span span = span_of(context.start, source_);
    if (context.stop->getLine() == context.start->getLine()) {
      span.length =
          static_cast<int>(context.stop->getStopIndex() + 1 - context.start->getStartIndex());
    }
    return span;
  }

  RuleSyntax rule(Grammar::RewriteRuleContext& context) {
    RuleSyntax rule{.name = word(context.name()->start),
                    .effect = word(context.effect),
                    .family = unquoted(context.STRING()).text,
                    .from = expression(context.pattern)};
    for (auto* clause : context.clause()) rule.clauses.push_back(statement(clause->children[0]));
    rule.to = expression(context.result);
    return rule;
  }

  Statement statement(antlr4::tree::ParseTree* tree) {
    using enum Statement::Kind;
    Statement result{.span = span_of(as<antlr4::ParserRuleContext>(tree)->start, source_)};
    const auto set = [&](Statement::Kind kind, std::vector<Name> names, Expression value) {
      result.kind = kind;
      result.names = std::move(names);
      result.value = std::move(value);
    };
    if (auto* line = as<Grammar::ParamContext>(tree)) {
      set(param, {word(line->name()->start)}, expression(line->expression()));
    } else if (auto* array = as<Grammar::DeclarationContext>(tree)) {
      set(array->word->getText() == "input" ? input : setup, {word(array->name()->start)},
          expression(array->expression()));
    } else if (auto* binding = as<Grammar::BindingContext>(tree)) {
      set(let, names(*binding->names()), values(*binding->expressions()));
    } else if (auto* outputs = as<Grammar::OutputContext>(tree)) {
      set(output, names(*outputs->names()), values(*outputs->expressions()));
    } else if (auto* check = as<Grammar::RequirementContext>(tree)) {
      set(require, {complaint(*check)}, expression(check->expression()));
    } else if (auto* file = as<Grammar::ImportationContext>(tree)) {
      set(import, {unquoted(file->STRING())}, {});
    } else if (auto* hole = as<Grammar::ChoiceContext>(tree)) {
      set(choose, {word(hole->name()->start)}, choices(*hole));
    } else if (auto* guard = as<Grammar::GuardContext>(tree)) {
      set(when, {}, expression(guard->expression()));
    } else {
      read_definition(*as<Grammar::DefinitionContext>(tree), result);
    }
    return result;
  }

  void read_definition(Grammar::DefinitionContext& context, Statement& def) {
    def.kind = Statement::Kind::def;
    def.names = {word(context.name()->start)};
    std::set<std::string> seen;
    for (auto* parameter : context.parameter()) {
      const Name name = word(parameter->start);
      if (!seen.insert(name.text).second) {
        fail(name.span, fmt::format("there are two parameters named '{}'", name.text),
             "rename one of them");
      }
      def.parameters.push_back({name});
      if (auto* fallback = parameter->expression()) {
        def.parameters.back().fallback = expression(fallback);
      }
    }
    auto* body = context.body();
    if (body != nullptr) {
      for (auto* local : body->local()) def.body.push_back(statement(local->children[0]));
    }
    def.value = values(body != nullptr ? *body->expressions() : *context.expressions());
  }

  std::vector<Name> names(Grammar::NamesContext& context) const {
    std::vector<Name> result;
    for (auto* name : context.name()) result.push_back(word(name->start));
    return result;
  }

  // What to say if the requirement fails.
  Name complaint(Grammar::RequirementContext& context) {
    if (context.STRING() != nullptr) return unquoted(context.STRING());
    const auto* condition = context.expression();
    const antlr4::misc::Interval range(condition->start->getStartIndex(),
                                       condition->stop->getStopIndex());
    return {fmt::format("the requirement {} is not met", text_.getText(range)), extent(*condition)};
  }

  Expression choices(Grammar::ChoiceContext& context) {
    if (context.expression().size() == 1) return expression(context.expression(0));
    return {Kind::range, "", each(context.expression()), extent(context)};
  }

  Expression values(Grammar::ExpressionsContext& context) {
    if (context.children.size() == 1) return expression(context.expression(0));
    return {Kind::tuple, "", each(context.expression()), extent(context)};
  }

  std::vector<Expression> each(const std::vector<Grammar::ExpressionContext*>& contexts) {
    std::vector<Expression> result;
    result.reserve(contexts.size());
    for (auto* context : contexts) result.push_back(expression(context));
    return result;
  }

  // The parser builds a + b + ... in a loop, but the tree is as deep as the chain is long.
  Expression expression(Grammar::ExpressionContext* context) {
    if (context == nullptr) return {};
    if (++depth_ > limit::chain) {
      fail(span_of(context->start, source_),
           fmt::format("the expression chains more than {} operations", limit::chain),
           "split it with 'let', or use an array and a block such as sum");
    }
    Expression result = convert(*context);
    --depth_;
    return result;
  }

  Expression convert(Grammar::ExpressionContext& context) {
    if (as<Grammar::NumberContext>(&context) != nullptr) return node(Kind::number, context.start);
    if (as<Grammar::VariableContext>(&context) != nullptr) return node(Kind::name, context.start);
    if (auto* unary = as<Grammar::UnaryContext>(&context)) return applied(unary->op, context);
    if (auto* binary = as<Grammar::BinaryContext>(&context)) return applied(binary->op, context);
    if (auto* test = as<Grammar::ComparisonContext>(&context)) return comparison(*test);
    if (auto* choice = as<Grammar::ConditionalContext>(&context)) {
      return node(Kind::conditional, choice->op, each(choice->expression()));
    }
    if (auto* invocation = as<Grammar::CallContext>(&context)) return call(*invocation);
    if (auto* indexed = as<Grammar::SubscriptContext>(&context)) return subscript(*indexed);
    if (auto* group = as<Grammar::GroupContext>(&context)) {
      if (group->comma == nullptr) return values(*group->expressions());
      return {Kind::tuple, "", each(group->expressions()->expression()), extent(context)};
    }
    auto* items = as<Grammar::ListContext>(&context)->expressions();
    if (items == nullptr) return {Kind::list, "", {}, extent(context)};
    return {Kind::list, "", each(items->expression()), extent(context)};
  }

  Expression node(Kind kind, const Token* token, std::vector<Expression> operands = {}) const {
    return {kind, token->getText(), std::move(operands), span_of(token, source_)};
  }

  Expression applied(const Token* symbol, Grammar::ExpressionContext& context) {
    return node(Kind::operation, symbol,
                each(context.getRuleContexts<Grammar::ExpressionContext>()));
  }

  // As in Python, a < b < c is one comparison of three operands. Its text lists the operators.
  Expression comparison(Grammar::ComparisonContext& context) {
    if (as<Grammar::ComparisonContext>(context.expression(0)) == nullptr) {
      return node(Kind::comparison, context.op, each(context.expression()));
    }
    Expression chain = expression(context.expression(0));
    chain.text += " " + context.op->getText();
    chain.operands.push_back(expression(context.expression(1)));
    return chain;
  }

  Expression call(Grammar::CallContext& context) {
    Expression result{Kind::call};
    result.operands.push_back(expression(context.expression()));
    result.span = result.operands[0].span;
    for (auto* argument : context.argument()) {
      Expression value = expression(argument->expression());
      if (argument->name() != nullptr) {
        result.operands.push_back(node(Kind::keyword, argument->start));
        result.operands.back().operands.push_back(std::move(value));
      } else if (result.operands.back().kind == Kind::keyword) {
        fail(extent(*argument), "an argument without a name follows one with a name",
             "put it before them, or name it too");
      } else {
        result.operands.push_back(std::move(value));
      }
    }
    return result;
  }

  Expression subscript(Grammar::SubscriptContext& context) {
    Expression result = node(Kind::subscript, context.open);
    result.operands.push_back(expression(context.expression()));
    for (auto* item : context.item()) result.operands.push_back(index(*item));
    return result;
  }

  Expression index(Grammar::ItemContext& item) {
    auto* bounds = item.bounds();
    if (bounds == nullptr && item.expression() == nullptr) return node(Kind::ellipsis, item.start);
    if (bounds == nullptr) return expression(item.expression());
    return {Kind::slice, "", each({item.expression(), bounds->end, bounds->step}), extent(item)};
  }

  Source source_;
  antlr4::ANTLRInputStream text_;
  antlr4::ListTokenSource list_;
  antlr4::CommonTokenStream tokens_;
  BoundedParser parser_;
  int depth_ = 0;
};

}  // namespace

FileSyntax parse_file(const Source& source, Dialect dialect) {
  Reader reader(source, dialect);
  return dialect == Dialect::rules ? reader.rule_file() : reader.program_file();
}

Expression parse_expression(const Source& source) {
  return Reader(source, Dialect::program).param_value();
}

}  // namespace autogpu::front
