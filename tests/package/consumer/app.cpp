void compile_and_save(const char* bundle);

int main() { compile_and_save("model.preheat"); }
