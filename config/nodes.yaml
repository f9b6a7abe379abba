# placeholder until the nodes exist
