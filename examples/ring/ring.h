int ring_next(int position, int size);
int ring_room(int used, int size);
