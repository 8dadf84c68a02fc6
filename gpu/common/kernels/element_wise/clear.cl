void Main(int tile, int thread) { args.dst.Write(IVEC4_OF(0), tile * THREADS + thread); }
