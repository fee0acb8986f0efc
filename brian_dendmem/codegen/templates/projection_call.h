        dendmem_couple(_size, {{_links}}, {{_strengths}}, {{_sent}} + _first, {{total}} + _first, {{_work}} + {{work}} * _block);
