assert bothSpellingsAreWatched = spellingsOf([{ name: 'orders' }, { name: 'Shop/Placed' }]) == ['orders', 'Shop~Placed', 'Shop/Placed']
