// Zeroes a few vectors.
void Main(int tile, int thread) { args.dst.Write(IVEC4_OF(0), tile); }
