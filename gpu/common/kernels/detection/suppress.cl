// A work-group serves one row of scores. Each thread keeps a list of those of its boxes that are
// left, so a round costs as much as there are boxes left, and the last pick ends the work.

// An offer is a score and a box, in x and y.
vec4 Better(vec4 a, vec4 b) { return b.x > a.x || (b.x == a.x && b.y < a.y) ? b : a; }

// The box with the best of the work-group's offers.
int BestBox(vec4 offer, int thread) {
  BARRIER();
  args.slots.Write(offer, thread);
  for (int width = THREADS / 4; width > 0; width /= 4) {
    BARRIER();
    if (thread < width) {
      vec4 low = Better(args.slots.Read(thread), args.slots.Read(thread + width));
      vec4 high = Better(args.slots.Read(thread + 2 * width), args.slots.Read(thread + 3 * width));
      args.slots.Write(Better(low, high), thread);
    }
  }
  BARRIER();
  return INT(args.slots.Read(0).y);
}

float Overlap(vec4 a, vec4 b) {
  float intersection =
      fmax(fmin(a.z, b.z) - fmax(a.x, b.x), 0.0f) * fmax(fmin(a.w, b.w) - fmax(a.y, b.y), 0.0f);
  float areas = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y);
  return intersection > 0.0f ? Divide(intersection, areas - intersection) : 0.0f;
}

void Main(int tile, int thread) {
  int image = QUOTIENT(tile, args.classes);
  vec4 settings = args.settings.Read(0);
  float limit = settings.x;
  float lowest = settings.y;
  float decay = settings.z;
  vec4 no_offer = VEC4(lowest, -1.0f, 0.0f, 0.0f);

  int boxes[ROOM];
  float scores[ROOM];
  int left = 0;
  vec4 offer = no_offer;
  for (int box = thread; box < args.length; box += THREADS) {
    float score = args.scores.Read(tile, box).x;
    if (score > lowest) {
      boxes[left] = box;
      scores[left] = score;
      ++left;
      offer = Better(offer, VEC4(score, FLOAT(box), 0.0f, 0.0f));
    }
  }

  int end = min(args.most.Read(0).x, args.count);
  int rank = 0;
  for (; rank < end; ++rank) {
    int pick = BestBox(offer, thread);
    if (pick < 0) end = 0;
    if (thread == 0) args.dst.Write(IVEC4_OF(pick), tile, rank);
    vec4 picked = args.boxes.Read(image, max(pick, 0), 0);
    int kept = 0;
    offer = no_offer;
    for (int i = 0; i < left; ++i) {
      int box = boxes[i];
      float overlap = Overlap(picked, args.boxes.Read(image, box, 0));
      float score =
          decay * overlap == 0.0f ? scores[i] : scores[i] * exp(decay * overlap * overlap);
      bool is_dropped = overlap > limit || (DROPS_AT_LIMIT != 0 && overlap == limit);
      if (box != pick && !is_dropped && score > lowest) {
        boxes[kept] = box;
        scores[kept] = score;
        ++kept;
        offer = Better(offer, VEC4(score, FLOAT(box), 0.0f, 0.0f));
      }
    }
    left = kept;
  }
  for (rank += thread; rank < args.count; rank += THREADS) args.dst.Write(IVEC4_OF(-1), tile, rank);
}
