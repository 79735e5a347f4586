// Compilers describe this class only in the unit that defines its first virtual function.
struct Keyed { virtual void key(); int id; };
