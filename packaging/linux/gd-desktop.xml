<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gd-desktop">
    <comment>GD Desktop experiment</comment>
    <comment xml:lang="ko">GD Desktop 실험</comment>
    <sub-class-of type="application/json"/>
    <icon name="gd-desktop"/>
    <glob pattern="*.gdx"/>
  </mime-type>
</mime-info>
