// Libraries opened at run time, so that the program starts on machines that lack them.
#pragma once

#include <dlfcn.h>

#include <string>

#include "compiler/support/error.hpp"

namespace autogpu {

// `library` comes from dlopen. Throws a device Error if it lacks the symbol.
template <class Type>
Type* find_symbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw Error(Fault::device, dlerror());
  return reinterpret_cast<Type*>(address);
}

}  // namespace autogpu

// A member that points to the C function of the same name in the member `library`. The name is
// expanded before it is quoted, since cuda.h defines cuMemAlloc as cuMemAlloc_v2, and so on.
#define AUTOGPU_QUOTED(text) #text
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is declared
#define AUTOGPU_IMPORT(function)   \
  decltype(&::function) function = \
      find_symbol<decltype(::function)>(library, AUTOGPU_QUOTED(function))
// NOLINTEND(bugprone-macro-parentheses)
