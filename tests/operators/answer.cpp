extern "C" int answer() { return ANSWER; }

// GCC makes the static of an inline function a GNU-unique symbol.
inline int& counter() {
  static int count = 10 * ANSWER;
  return count;
}

extern "C" int count() { return ++counter(); }
