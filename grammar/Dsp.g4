// Programs (*.dsp) and rule files (*.rules), which share their expressions and defs.
//
// Every choice is decided by at most two tokens, so the quick SLL mode of prediction suffices.
// The front end drops the line ends inside ( ) and [ ] before the parser sees them.
grammar Dsp;

programFile : (statement? NEWLINE)* EOF ;
ruleFile    : ((importation | definition | rewriteRule)? NEWLINE)* EOF ;
paramValue  : expression NEWLINE EOF ;

// Statements

statement   : param | declaration | binding | output | definition | requirement | importation ;

param       : 'param' name '=' expression ;
declaration : word=('input' | 'setup') name ':' expression ;
binding     : 'let' names '=' expressions ;
output      : 'output' names '=' expressions ;
requirement : 'require' expression (',' STRING)? ;
importation : 'import' STRING ;

definition  : 'def' name '(' (parameter (',' parameter)* ','?)? ')' ('=' expressions | body) ;
parameter   : name ('=' expression)? ;
body        : '{' (local? NEWLINE)* 'return' expressions NEWLINE* '}' ;
local       : binding | definition | requirement ;

// Rules

rewriteRule
    : 'rule' name effect=('exact' | 'rounds' | 'spreads') '{' NEWLINE*
      'family' STRING NEWLINE+
      'from' pattern=expression NEWLINE+
      (clause NEWLINE+)*
      'to' result=expression NEWLINE*
      '}'
    ;
clause : choice | binding | guard ;
choice : 'choose' name 'in' expression ('..' expression)? ;
guard  : 'when' expression ;

// Expressions, from the tightest binding to the loosest, as in Python

expressions : expression (',' expression)* ;

expression
    : NUMBER                                                            # number
    | name                                                              # variable
    | '(' expressions comma=','? ')'                                    # group
    | '[' (expressions ','?)? ']'                                       # list
    | expression '(' (argument (',' argument)* ','?)? ')'               # call
    | expression open='[' item (',' item)* ','? ']'                     # subscript
    | <assoc=right> expression op='^' expression                        # binary
    | op=('-' | '+' | '~') expression                                   # unary
    | expression op=('*' | '/' | '//' | '%' | '@') expression           # binary
    | expression op=('+' | '-') expression                              # binary
    | expression op='&' expression                                      # binary
    | expression op='|' expression                                      # binary
    | expression op=('==' | '!=' | '<' | '<=' | '>' | '>=') expression  # comparison
    | op='not' expression                                               # unary
    | expression op='and' expression                                    # binary
    | expression op='or' expression                                     # binary
    | <assoc=right> expression op='if' expression 'else' expression     # conditional
    ;

argument : (name '=')? expression ;
item     : '...' | expression bounds? | bounds ;
bounds   : ':' end=expression? (':' step=expression?)? ;

// A word that opens a statement or a clause is an ordinary name anywhere else.
names : name (',' name)* ;
name
    : NAME
    | 'param' | 'setup' | 'input' | 'let' | 'output' | 'def' | 'return' | 'require' | 'import'
    | 'rule' | 'exact' | 'rounds' | 'spreads' | 'family' | 'from' | 'choose' | 'in' | 'when' | 'to'
    ;

// Tokens

NAME    : [a-zA-Z_] [a-zA-Z_0-9]* ;
NUMBER  : (DIGITS | DIGITS? '.' DIGITS | DIGITS '.' {_input->LA(1) != '.'}?) EXPONENT? 'j'? ;
STRING  : '"' ~["\n]* '"' ;
NEWLINE : '\n' ;
BLANK   : ([ \t\f]+ | '#' ~'\n'*) -> skip ;

// What other languages would accept, and any other character: the front end explains these.
FOREIGN : '**' | '&&' | '||' | '<<' | '>>' | '/*' | . ;

fragment DIGITS   : [0-9]+ ;
fragment EXPONENT : [eE] [+-]? DIGITS ;
